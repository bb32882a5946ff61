"""What is measured, and against which target. Each suite takes the factor that shrinks its data."""

from .copies import BesideBackups, CatchUp, FirstSync, Import
from .families import bulk, families, shapes
from .growth import churn, growth
from .measures import (KEY_SIZE, Batch, BytesWritten, ColdReads, Footprint, OverwriteAndCrash, ProbeLatency,
                       Throughput)
from .model import MB, Case, Load, Row, Setup, Suite, Target
from .programs import programs
from .rows import (GET, HSET_LARGE, HSET_SMALL, HSET_TTL, SADD_LARGE, SET, SET_TTL, ZADD_LARGE, at_least, at_most,
                   compare, fill, limit, on_peers, scaled)
from .search import TextSearch, VectorSearch


def core(scale):
    keys = scaled(1_000_000, scale)
    memory = Setup(preload=(fill(SET, keys),))
    synced = Setup(fsync="always", preload=(fill(SET, keys, pipeline=512),))
    counters = Setup(preload=(fill("SET key:{key} 0", keys),))

    def case(setup, command, pipeline):
        return Case(setup, Throughput(Load(command, keys, pipeline=pipeline)))

    return Suite((
        compare("GET, pipeline 32", case(memory, GET, 32), at_least(2)),
        compare("SET, pipeline 32", case(memory, SET, 32), at_least(2)),
        compare("INCR, pipeline 32", case(counters, "INCR key:{key}", 32), at_least(2)),
        compare("SET, pipeline 32, synced", case(synced, SET, 32), at_least(3)),
        Row("SET, pipeline 32, synced, against peers with persistence off", case(synced, SET, 32),
            on_peers(case(memory, SET, 32)), at_least(1)),
        compare("GET, no pipeline", case(memory, GET, 1), at_least(1.2)),
        compare("SET, no pipeline", case(memory, SET, 1), at_least(1.2)),
        compare("SET, no pipeline, synced", case(synced, SET, 1), at_least(1.2)),
    ))


def memory(scale):
    million, many = scaled(1_000_000, scale), scaled(200_000, scale)
    shapes = (
        ("string of 16 + 32 B", fill(SET, million)),
        ("string of 16 + 32 B with a TTL", fill(SET_TTL, million)),
        ("hash of ten 6 + 20 B fields", fill(HSET_SMALL, many, value_size=20)),
        ("14 + 16 B field of a large hash", fill(HSET_LARGE, 1, million, value_size=16)),
        ("14 + 16 B field of a large hash, with a TTL", fill(HSET_TTL, 1, million, value_size=16)),
        ("14 B member of a large set", fill(SADD_LARGE, 1, million)),
        ("14 B member of a large sorted set", fill(ZADD_LARGE, 1, million)),
    )
    return Suite(tuple(
        compare(name, Case(Setup(), Footprint(load, load.requests)), at_most(1),
                figure="bytes_each", in_mean=True)
        for name, load in shapes), mean_target=at_most(0.7))


def _beyond_memory(scale):
    keys, maxmemory = scaled(2_000_000, scale), scaled(200 * MB, scale, floor=64 * MB)
    data = fill(SET, keys, value_size=1024)
    setup = Setup("everysec", maxmemory=maxmemory, memory_limit=maxmemory * 5 // 4, preload=(data,))
    cold = Case(setup, ColdReads(Load(GET, keys, pipeline=1), maxmemory))
    kvrocks = on_peers(cold, peers=("kvrocks",))

    # More keys than fit: the server refuses the rest once names and addresses fill its memory.
    small = scaled(256 * MB, scale, floor=32 * MB)
    flood = fill(SET, scaled(8_000_000, scale), value_size=256, allow_errors=True)
    index = Case(Setup("everysec", maxmemory=small), Footprint(flood))
    loading = Case(Setup("everysec", auto_rewrite=True), BytesWritten(data))
    return (
        Row("cold GET of 1 KB", cold, kvrocks, at_least(2)),
        Row("cold GET: disk reads a command", cold, kvrocks, limit(1), "reads_each"),
        Row("cold GET: bytes read a command", cold, kvrocks, None, "bytes_each"),
        Row("cold GET: peak RSS over maxmemory", cold, kvrocks, limit(1.25), "times_maxmemory"),
        Row("memory for a 16 B key whose value is on disk", index, (), limit(KEY_SIZE + 32), "bytes_each"),
        Row("loading 1 KB values: bytes written over data", loading,
            on_peers(loading, peers=("redis", "valkey", "kvrocks")), limit(1.5), "times_data"),
    )


def _overwrite(scale):
    keys = scaled(3_000_000, scale)
    setup = Setup("everysec", auto_rewrite=True, preload=(fill(SET, keys),))
    case = Case(setup, OverwriteAndCrash(Load(SET, keys)))
    return (
        compare("overwrite: throughput", case, None),
        compare("overwrite: p99.9", case, at_most(0.5), figure="p999_us"),
        compare("overwrite: memory growth", case, limit(0.1), figure="growth"),
        compare("overwrite: peak disk beyond 256 MB, over live data", case, limit(2.5), figure="times_data"),
        compare("overwrite: restart after kill -9", case, at_most(0.5), figure="restart_seconds"),
    )


def _cache(scale):
    keys, maxmemory = scaled(2_000_000, scale), scaled(64 * MB, scale, floor=8 * MB)
    load = Load(GET, keys, value_size=256, order="zipf", connections=8, on_miss=SET, warmup=2 * keys,
                requests=4 * keys, scan=keys // 2)
    lru, lfu = (Case(Setup(maxmemory=maxmemory, policy=policy), Batch(load))
                for policy in ("allkeys-lru", "allkeys-lfu"))
    return (Row("Zipf 0.9 get-or-set with a scan: misses", lru, on_peers(lru, lfu, peers=("redis",)),
                at_most(0.95), "miss_rate"),)


def engine(scale):
    return Suite(_beyond_memory(scale) + _overwrite(scale) + _cache(scale))


def tenants(scale):
    keys = scaled(1_000_000, scale)

    def shared(first, second, commands=()):
        return Setup(commands=commands, preload=(fill(SET, keys, setup=first), fill(SET, keys, setup=second)))

    # The quotas are far above what the load uses: they are counted but never refuse.
    namespaces = shared("NS.USE limited", "NS.USE free", commands=(
        f"NS.CREATE limited MAXKEYS {10 * keys + 10_000} MAXBYTES {1000 * keys + 100 * MB} RATE 100000000",
        "NS.CREATE free"))

    def quota_cost(name, command):
        limited, free = (Case(namespaces, Throughput(Load(command, keys, setup=f"NS.USE {namespace}")))
                         for namespace in ("limited", "free"))
        return Row(f"{name} with all quotas, against none", limited, (("cairn", free),), at_least(0.95))

    def neighbours(setup):
        flooder, victim = (load.setup for load in setup.preload)
        load = Load(SET, keys, pipeline=256, setup=flooder, probe=GET, probe_setup=victim)
        return Case(setup, ProbeLatency(load))

    flooded = neighbours(namespaces)
    databases = on_peers(neighbours(shared("SELECT 1", "SELECT 2")), peers=("redis",))
    return Suite((
        quota_cost("SET", SET),
        quota_cost("GET", GET),
        Row("GET beside a flood: p99", flooded, databases, limit(1000), "p99_us"),
        Row("GET beside a flood: p99 against Redis", flooded, databases, at_most(0.5), "p99_us"),
    ))


def tls(scale):
    keys = scaled(1_000_000, scale)
    setup = Setup(tls=True, preload=(fill(SET, keys),))
    return Suite(tuple(
        compare(f"{name} over TLS, pipeline 32", Case(setup, Throughput(Load(command, keys))), at_least(1.5))
        for name, command in (("GET", GET), ("SET", SET))))


def _catalog(scale):
    products = scaled(100_000, scale)
    items = ("info", "price", "inventory:east", "inventory:west", *(f"variant:{n}" for n in range(3)),
             *(f"review:{n}" for n in range(11)))

    def of_each_size(key):
        return tuple(f"HSET {key}" + "".join(f" {item} {{value}}" for item in items[:size]) for size in range(8, 19))

    shares = {
        "HGET product:{key} info": 330, "HGET product:{key} price": 330,
        **dict.fromkeys(of_each_size("product:{key:6}{otherkey:6}x"), 15),
        "HSET product:{key} price {value} inventory:east {value}": 165,
        "HDEL product:{key} review:0": 55,
        "HGETALL product:{key}": 55,
    }
    data = fill(of_each_size("product:{key}"), products, value_size=48)

    def case(requests, pipeline, **options):
        load = Load(tuple(shares), products, value_size=48, pipeline=pipeline, requests=scaled(requests, scale),
                    weights=",".join(map(str, shares.values())))
        return Case(Setup("always", preload=(data,), **options), Batch(load))

    return (
        compare("catalog, pipeline 32, synced", case(1_500_000, 32), at_least(2)),
        compare("catalog, no pipeline, synced", case(200_000, 1), None),
        Row("catalog, pipeline 32, synced, a tenth of it in memory", case(200_000, 32, maxmemory=32 * MB),
            on_peers(case(200_000, 32)), None),
    )


def records(scale):
    groups = scaled(100_000, scale)
    item = "g:{key}:{item:1}"
    hashes = fill(f"HSET hash {item} {{value}}", groups, 10)
    by_range = Case(Setup(preload=(hashes,)), Throughput(Load("HRANGE hash PREFIX g:{key}:", groups)))
    recipe = "ZRANGEBYLEX index [g:{key}: '(g:{key};'; HMGET hash" + "".join(f" g:{{key}}:{n}" for n in range(10))
    by_index = Case(Setup(preload=(hashes, fill(f"ZADD index 0 {item}", groups, 10))),
                    Throughput(Load(recipe, groups)))
    deletion = Load("HDELRANGE hash (g:000000000000:0 (g:999999999999", requests=1, pipeline=1, connections=1)

    def ordered(name, preload, measure, target):
        own, peers = (Case(Setup(commands=commands, preload=preload), measure)
                      for commands in (("NS.SET default ORDERED",), ()))
        return Row(name, own, on_peers(peers, peers=("redis",)), target)

    return Suite((
        *_catalog(scale),
        Row("10 items by prefix from a million", by_range, on_peers(by_index), at_least(2), "queries"),
        Row("HDELRANGE of a million items, synced", Case(Setup("always", preload=(hashes,)), Batch(deletion)), (),
            limit(10_000), "max_us"),
        ordered("KEYS that matches 10 of a million, ordered", (fill(f"SET {item} {{value}}", groups, 10),),
                Throughput(Load("KEYS g:{key}:*", groups, pipeline=1, connections=1)), at_least(100)),
        ordered("SET of new keys, ordered", (), Batch(Load(SET, 10**12 - 1, requests=scaled(2_000_000, scale))),
                at_least(1)),
    ))


def copies(scale):
    strings, others = scaled(3_000_000, scale), scaled(400_000, scale)
    mixed = Import((
        fill(SET, strings),
        fill("SET session:{key} {value} EX 86400", others, value_size=200),
        fill(HSET_SMALL.replace("key:", "hash:"), others, value_size=20),
        fill("RPUSH list:{key}" + " {value}" * 5, others),
        fill("SADD set:{key}" + "".join(f" {n}:{{key}}" for n in range(5)), others),
        fill("ZADD zset:{key}" + "".join(f" {n}{{key:6}} {n}:{{key}}" for n in range(5)), others),
    ))
    loaded = on_peers(Case(Setup(), mixed), peers=("redis",))

    writes = Load(SET, strings)
    logged = Setup("everysec", preload=(fill(SET, strings),))
    quiet, busy = Case(logged, FirstSync(logged)), Case(logged, FirstSync(logged, writes))
    return Suite((
        Row("import of 5 M mixed keys, until synced", Case(Setup("always"), mixed), loaded, at_most(1), "seconds"),
        Row("import of 5 M mixed keys, memory only", Case(Setup(), mixed), loaded, at_most(1), "seconds"),
        Row("SET during backups, against none", Case(logged, BesideBackups(writes)),
            (("cairn", Case(logged, Throughput(writes))),), at_least(0.8)),
        compare("first sync of 3 M keys", quiet, at_most(0.5), figure="seconds"),
        compare("first sync under writes: primary's memory growth", busy, limit(0.1), figure="growth"),
        Row("writes that a replica applies, over those that its primary takes",
            Case(logged, CatchUp(logged, Load(SET, strings, requests=strings))), (),
            Target(1, at_least=True, absolute=True), "times_primary"),
    ))


def search(scale):
    sets = [("fashion", 784, 10_000), ("fashion", 784, 60_000), ("clusters", 128, 30_000)]
    enough_recall = Target(0.97, at_least=True, absolute=True)
    rows = []

    def add(name, case, baselines, target):
        rows.extend((
            Row(f"{name}: inserts", case, baselines, target, "inserts"),
            Row(f"{name}: queries", case, baselines, target, "queries"),
            Row(f"{name}: at recall@10", case, baselines, enough_recall, "recall"),
            Row(f"{name}: with EF", case, baselines, None, "effort"),
            Row(f"{name}: memory a vector", case, baselines, None, "bytes_each"),
        ))

    for data, dimension, count in sets:
        case = Case(Setup(), VectorSearch(data, scaled(count, scale, floor=100)))
        add(f"vector set, {data} {count // 1000} k x {dimension}", case, on_peers(case, peers=("redis",)),
            at_least(2))
    for layout in ("float32", "int8", "pq"):
        measure = VectorSearch("fashion", scaled(60_000, scale, floor=100), layout)
        add(f"{layout} index, fashion 60 k x 784", Case(Setup(fsync="everysec"), measure), (), None)

    text = Case(Setup(), TextSearch(scaled(100_000, scale, floor=100)))
    return Suite((
        *rows,
        Row("text, 100 k documents: inserts", text, (), None, "inserts"),
        Row("text: memory a document", text, (), None, "bytes_each"),
        Row("text: top-10 queries", text, (), None, "queries"),
        Row("text: the same by Xapian, in process", text, (), None, "xapian_queries"),
        Row("text: against Xapian", text, (), Target(2, at_least=True, absolute=True), "times_xapian"),
    ))


SUITES = {suite.__name__: suite for suite in (core, families, shapes, bulk, programs, memory, growth, engine,
                                              tenants, tls, records, copies, search, churn)}
