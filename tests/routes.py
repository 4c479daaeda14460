"""Every route of the application, found by asking it, so that a test misses no new one."""

import re

from fastapi.routing import iter_route_contexts


def routes(app):
    """Pairs of method and path."""
    found = ((each.methods or (), each.path) for each in iter_route_contexts(app.routes))
    return sorted({(method, path) for methods, path in found for method in methods})


def fill(path, value_of):
    return re.sub(r"\{(\w+)\}", lambda match: str(value_of(match[1])), path)
