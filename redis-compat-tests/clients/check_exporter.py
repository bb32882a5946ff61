"""prometheus-redis-exporter: what it makes of INFO, CONFIG, SLOWLOG, LATENCY and the keys."""

import socket
import urllib.request

from redis import Redis

from support import URL, eventually, expect, running

client = Redis.from_url(URL)
client.config_set("maxmemory", 1 << 30)
for n in range(7):
    client.set(f"key:{n}", n, ex=1000 if n < 2 else None)
client.rpush("queue", "a", "b", "c")
client.xgroup_create("events", "audit", mkstream=True)
client.get("absent")
client.pipeline(transaction=False).incr("queue").execute(raise_on_error=False)

with socket.create_server(("127.0.0.1", 0)) as probe:
    address = "127.0.0.1:%d" % probe.getsockname()[1]


def scrape():
    try:
        page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/metrics")
    except OSError:
        return None
    samples = (line.rsplit(" ", 1) for line in page.read().decode().splitlines() if line[0] != "#")
    return {name: float(value) for name, value in samples}


flags = "-check-single-keys queue -check-single-streams events -export-client-list".split()
with running("prometheus-redis-exporter", "-redis.addr", URL, "-web.listen-address", address, *flags):
    metrics = eventually(scrape)

expected = {
    "redis_up": 1,
    'redis_exporter_last_scrape_error{err=""}': 0,
    "redis_connected_clients": 2,
    "redis_blocked_clients": 0,
    "redis_config_maxmemory": 1 << 30,
    "redis_keyspace_misses_total": 1,
    "redis_slowlog_length": client.slowlog_len(),
    'redis_db_keys{db="db0"}': 9,
    'redis_db_keys_expiring{db="db0"}': 2,
    'redis_commands_total{cmd="set"}': 7,
    'redis_commands_failed_calls_total{cmd="incrby"}': 1,
    'redis_errors_total{err="WRONGTYPE"}': 1,
    'redis_key_size{db="db0",key="queue"}': 3,
    'redis_stream_groups{db="db0",stream="events"}': 1,
}
expect({name: metrics.get(name) for name in expected}, expected)
expect(metrics["redis_memory_used_bytes"] > 0, True)
