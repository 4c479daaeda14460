// Calls to the REST API, which accepts the page's session cookie.

const TIMEOUT_MS = 20_000;

export class ApiError extends Error {
  /** `status` is 0 when the server did not answer. */
  constructor(status, detail) {
    super(detail ?? (status ? `The server answered ${status}.` : "The server does not answer."));
    this.status = status;
    this.isFromProxy = !detail;
  }

  /** Whether sending the same request again can never succeed. */
  get final() {
    if (this.status === 404 && this.isFromProxy) return false; // some say so during a restart
    return this.status >= 400 && this.status < 500 && ![401, 408, 429].includes(this.status);
  }
}

function send(method, url, body, prepare) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(); // fetch cannot report the progress of an upload
    request.open(method, url);
    request.responseType = "json";
    request.onloadend = () => {
      if (request.status >= 200 && request.status < 300) resolve(request.response);
      else reject(new ApiError(request.status, request.response?.detail));
    };
    prepare(request);
    request.send(body);
  });
}

function sendJson(method, url, body, timeout) {
  return send(method, url, JSON.stringify(body), (request) => {
    request.timeout = timeout;
    request.setRequestHeader("Content-Type", "application/json");
  });
}

export const get = (url) => send("GET", url, null, () => {});
export const put = (url, body) => sendJson("PUT", url, body, TIMEOUT_MS);

/** A `timeout` of 0 waits for as long as it takes. */
export const post = (url, body = {}, timeout = TIMEOUT_MS) => sendJson("POST", url, body, timeout);

export function putFile(url, file, onProgress) {
  return send("PUT", url, file, (request) => {
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = (event) => onProgress(event.loaded);
  });
}

export const sendFile = (method, url, file) => send(method, url, file, () => {});

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
