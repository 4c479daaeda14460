"""A server prepares its queries and routes once. Each test has a new one, so they share that."""

from sqlalchemy import Engine, event

_routes = []


class CompiledQueries(dict):
    """SQLAlchemy's keys begin with the dialect, of which each engine has its own."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


def share_queries():
    compiled = CompiledQueries()

    @event.listens_for(Engine, "engine_connect")
    def use_them(connection):
        connection.execution_options(compiled_cache=compiled)


def with_shared_routes(app):
    """A route finds its installation through the request, so any application can use it."""
    _routes[:] = app.router.routes[:] = _routes or app.router.routes
    return app
