"""Django's cache, and its sessions on top of that."""

import django
from django.conf import settings

from support import URL, eventually, expect

settings.configure(
    SECRET_KEY="only for this check",
    CACHES={"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": URL}},
)
django.setup()

from django.contrib.sessions.backends.cache import SessionStore  # noqa: E402
from django.core.cache import cache  # noqa: E402

cache.set("profile", {"name": "Ada", "tags": {1, 2}})
expect(cache.get("profile"), {"name": "Ada", "tags": {1, 2}})
expect((cache.add("profile", "other"), cache.add("visits", 1)), (False, True))
expect(cache.incr("visits", 41), 42)

cache.set_many({"a": 1, "b": [2]}, timeout=None)
expect(cache.get_many(["a", "b", "c"]), {"a": 1, "b": [2]})
expect(cache.touch("a", 1), True)
eventually(lambda: not cache.has_key("a"))
expect(cache.get("b"), [2])

session = SessionStore()
session["basket"] = ["tea"]
session.create()
expect(SessionStore(session.session_key)["basket"], ["tea"])
cache.clear()
expect(session.exists(session.session_key), False)
