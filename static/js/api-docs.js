// Starts Swagger UI. Its validator is a service on the internet, so it stays off.

SwaggerUIBundle({ url: "/api/v1/openapi.json", dom_id: "#api-docs", validatorUrl: null });
