"""Every command family, and the same commands in other shapes of load."""

import hashlib

from .measures import Batch, Deliveries, Throughput
from .model import MB, Case, Load, Setup, Suite
from .rows import (GET, HSET_LARGE, HSET_SMALL, HSET_TTL, SADD_LARGE, SET, SET_TTL, ZADD_LARGE, at_least, compare, fill,
                   scaled)

SCAN = "SCAN {key:15}"
CURSORS = 1 << 48  # Any such number is a place in the index of every server.
UNLOCK = "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0"
LIMIT_RATE = ("local n = redis.call('INCR', KEYS[1]) if n == 1 then redis.call('EXPIRE', KEYS[1], 600) end "
              "return n")
STORE_JOB = ("redis.call('HSET', KEYS[1], 'data', cjson.encode({{id = ARGV[1], tries = 1}), 'state', 'done') "
             "return redis.call('HMGET', KEYS[1], 'data', 'state')")


def load_script(source):
    return Load(f'SCRIPT LOAD "{source}"', requests=1, connections=1)


def run_script(source, arguments):
    return f"EVALSHA {hashlib.sha1(source.replace('{{', '{').encode()).hexdigest()} 1 {arguments}"


def _target(pipeline):
    return at_least(1.1 if pipeline > 1 else 1)


def families(scale):
    million, many, few = (scaled(count, scale) for count in (1_000_000, 100_000, 2_000))
    strings = fill(SET, million)
    lists = fill("RPUSH key:{key} {value}", many, 10)
    long_list = fill("RPUSH list {value}", 1, million)
    long_lists = fill("RPUSH key:{key} {value}", few, 100)
    sets = fill("SADD key:{key} m:{item}", many, 10)
    medium_sets = fill("SADD key:{key} m:{item}", few, 100)
    large_set = fill(SADD_LARGE, 1, million)
    hashes = fill(HSET_SMALL, many, value_size=20)
    large_hash = fill(HSET_LARGE, 1, million, value_size=16)
    expiring_hash = fill(HSET_TTL, 1, million, value_size=16)
    sorted_sets = fill("ZADD key:{key} {item} m:{item}", many, 10)
    large_sorted_set = fill(ZADD_LARGE, 1, million)
    streams = fill("XADD key:{key} * field {value}", few, 100)
    groups = fill("XGROUP CREATE key:{key} group $ MKSTREAM", few)
    counters = fill("SET key:{key} 0", million)
    bitmaps = fill("SETBIT key:{key} 8000 1", many)
    sketches = fill("PFADD key:{key} {item}", few, 500)
    places = fill("GEOADD key:{key} 13.{item:2} 52.{item:2} m:{item}", few, 100)
    scripts = tuple(map(load_script, (UNLOCK, LIMIT_RATE, STORE_JOB)))
    # Each request leaves its data at the size it found, so a faster server does not get more of it.
    workloads = (
        ("GET", strings, GET),
        ("SET", strings, SET),
        ("SET with a TTL", fill(SET_TTL, million), SET_TTL),
        ("INCR and EXPIRE", counters, "INCR key:{key}; EXPIRE key:{key} 86400"),
        ("DEL and SET", strings, f"DEL key:{{key}}; {SET}"),
        ("SCAN of 10", strings, SCAN),
        ("MGET of 10", strings, "MGET" + " key:{otherkey}" * 10),
        ("MSET of 10", strings, "MSET" + " key:{otherkey} {value}" * 10),
        ("MULTI of a GET and a SET", strings, f"MULTI; {GET}; SET key:{{otherkey}} {{value}}; EXEC"),
        ("LPUSH and RPOP, small lists", lists, "LPUSH key:{key} {value}; RPOP key:{key}"),
        ("LPUSH and RPOP, large list", long_list, "LPUSH list {value}; RPOP list"),
        ("LRANGE of 100", long_lists, "LRANGE key:{key} 0 99"),
        ("SISMEMBER, small sets", sets, "SISMEMBER key:{key} m:{item}"),
        ("SREM and SADD, small sets", sets, "SREM key:{key} m:{item}; SADD key:{key} m:{item}"),
        ("SISMEMBER, large set", large_set, "SISMEMBER set m:{item}"),
        ("SREM and SADD, large set", large_set, "SREM set m:{item}; " + SADD_LARGE),
        ("SINTER of two sets of 100", medium_sets, "SINTER key:{key} key:{otherkey}"),
        ("HGET, small hashes", hashes, "HGET key:{key} field{item:1}"),
        ("HSET, small hashes", hashes, "HSET key:{key} field{item:1} {value}"),
        ("HGETALL, small hashes", hashes, "HGETALL key:{key}"),
        ("HGET, large hash", large_hash, "HGET hash f:{item}"),
        ("HSET, large hash", large_hash, HSET_LARGE),
        ("HGET, large hash with field TTLs", expiring_hash, "HGET hash f:{item}"),
        ("HSETEX, large hash with field TTLs", expiring_hash, HSET_TTL),
        ("HEXPIRE, large hash with field TTLs", expiring_hash, "HEXPIRE hash 86400 FIELDS 1 f:{item}"),
        ("ZSCORE, small sorted sets", sorted_sets, "ZSCORE key:{key} m:{item}"),
        ("ZADD, small sorted sets", sorted_sets, "ZADD key:{key} {otherkey} m:{item}"),
        ("ZRANGE with scores, small sorted sets", sorted_sets, "ZRANGE key:{key} 0 -1 WITHSCORES"),
        ("ZSCORE, large sorted set", large_sorted_set, "ZSCORE zset m:{item}"),
        ("ZINCRBY, large sorted set", large_sorted_set, "ZINCRBY zset 1000 m:{item}"),
        ("ZRANK, large sorted set", large_sorted_set, "ZRANK zset m:{item}"),
        ("ZRANGE of 10 by score, large sorted set", large_sorted_set, "ZRANGE zset {item} +inf BYSCORE LIMIT 0 10"),
        ("XADD with MAXLEN", streams, "XADD key:{key} MAXLEN ~ 100 * field {value}"),
        ("XRANGE of 10", streams, "XRANGE key:{key} - + COUNT 10"),
        ("XADD and XREADGROUP", groups,
         "XADD key:{key} MAXLEN ~ 100 * field {value}; XREADGROUP GROUP group one NOACK STREAMS key:{key} >"),
        ("SETBIT and BITCOUNT of 1 KB", bitmaps, "SETBIT key:{key} 4321 1; BITCOUNT key:{key}"),
        ("PFADD", sketches, "PFADD key:{key} {item}"),
        ("GEOSEARCH", places, "GEOSEARCH key:{key} FROMLONLAT 13.{item:2} 52.{item:2} BYRADIUS 5 km ASC"),
        ("PUBLISH to nobody", groups, "PUBLISH channel:{key} {value}"),
        ("a lock: SET NX and a script", counters,
         "SET lock:{key} {key} NX PX 30000; " + run_script(UNLOCK, "lock:{key} {key}")),
        ("a rate limiter in Lua", counters, run_script(LIMIT_RATE, "key:{key}")),
        ("a job with cjson in Lua", hashes, run_script(STORE_JOB, "key:{key} {key}")),
    )

    def cases(pipeline):
        def case(data, command, measure=Throughput, **options):
            keys = CURSORS if command == SCAN else data.keys
            load = Load(command, keys, 10 if data is hashes else data.items, data.value_size, pipeline, **options)
            return Case(Setup(preload=(data, *scripts)), measure(load))

        for name, data, command in workloads:
            yield name, case(data, command)
        yield "SET of new keys", Case(Setup(), Batch(Load(SET, 10**12 - 1, pipeline=pipeline,
                                                          requests=million * 2 if pipeline > 1 else many)))
        yield "PUBLISH to 10 subscribers", case(groups, "PUBLISH news {value}", Deliveries, resp3=True, probes=10,
                                                probe_setup="SUBSCRIBE news")
        yield "9 tracked GETs for each SET", case(fill(SET, many), (GET, SET), weights="9,1", resp3=True,
                                                  setup="CLIENT TRACKING on")
        # There are more consumers than pushes in flight, so that they do block.
        yield "LPUSH to 100 blocked consumers", case(groups, "LPUSH queue {value}", probe="BRPOP queue 0.2", probes=100,
                                                     connections=max(1, 32 // pipeline))

    return Suite((
        *(compare(f"{name}, pipeline 32", case, _target(32), in_mean=True) for name, case in cases(32)),
        *(compare(f"{name}, no pipeline", case, _target(1)) for name, case in cases(1)),
    ), mean_target=at_least(2))


def shapes(scale):
    million = scaled(1_000_000, scale)
    rows = []

    def add(shape, pipelines, commands=(GET, SET), keys=million, setup=None, **options):
        data = fill(SET, keys, value_size=options.get("value_size", 32))
        for pipeline in pipelines:
            for command in commands:
                case = Case(Setup(preload=(data,), **setup or {}),
                            Throughput(Load(command, keys, pipeline=pipeline, **options)))
                depth = f"pipeline {pipeline}" if pipeline > 1 else "no pipeline"
                rows.append(compare(f"{command.split()[0]}, {shape}, {depth}", case, _target(pipeline)))

    add("16 B", (32,), value_size=16)
    add("1 KB", (32, 1), keys=scaled(100_000, scale), value_size=1024)
    add("16 KB", (8, 1), keys=scaled(10_000, scale), value_size=16 * 1024)
    add("100 KB", (8, 1), keys=scaled(2_000, scale), value_size=100 * 1024)
    add("1 MB", (8, 1), keys=scaled(200, scale), value_size=MB, connections=10)
    add("50 connections", (8,))
    add("1 connection", (32, 1), connections=1)
    add("500 connections", (8, 1), connections=500)
    add("5,000 connections", (8, 1), connections=5000)
    add("RESP3", (32,), resp3=True)
    add("epoll", (32, 1), setup={"io_backend": "epoll"})
    add("synced", (8,), (SET,), setup={"fsync": "always"})
    add("synced, 1 connection", (1,), (SET,), setup={"fsync": "always"}, connections=1)
    add("synced, 1 KB", (32, 1), (SET,), scaled(100_000, scale), {"fsync": "always"}, value_size=1024)
    add("synced, epoll", (32, 1), (SET,), setup={"fsync": "always", "io_backend": "epoll"})
    return Suite(tuple(rows))


def bulk(scale):
    """Commands that go through a whole large value, where a server's overhead hardly counts."""
    members = scaled(5_000, scale)
    sets = fill("SADD key:{key} m:{item}", 20, members)
    sorted_sets = fill("ZADD key:{key} {item} m:{item}", 20, members)
    bitmaps = fill("SETBIT key:{key} 800000 1", 20)
    sketches = fill("PFADD key:{key} {item}", 20, members)
    both = "key:{key} key:{otherkey}"
    workloads = (
        ("SINTERCARD of two sets of 5,000", sets, f"SINTERCARD 2 {both}"),
        ("SUNIONSTORE of two sets of 5,000", sets, f"SUNIONSTORE result {both}"),
        ("ZUNIONSTORE of two sorted sets of 5,000", sorted_sets, f"ZUNIONSTORE result 2 {both}"),
        ("BITCOUNT of 100 KB", bitmaps, "BITCOUNT key:{key}"),
        ("BITPOS in 100 KB", bitmaps, "BITPOS key:{key} 1"),
        ("BITOP AND of 100 KB", bitmaps, f"BITOP AND result {both}"),
        ("PFCOUNT of two dense sketches", sketches, f"PFCOUNT {both}"),
        ("PFMERGE of dense sketches", sketches, "PFMERGE result key:{key}"),
    )
    return Suite(tuple(
        compare(f"{name}, pipeline 8", Case(Setup(preload=(data,)),
                                            Throughput(Load(command, data.keys, pipeline=8, connections=4))), _target(8))
        for name, data, command in workloads))
