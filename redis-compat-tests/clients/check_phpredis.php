<?php
// PHP's sessions through phpredis, with locking. Each visit is a process, as a request would be.
const VISITORS = 4;
const VISITS = 25;
const SESSION = 'checked0session0id';

function expect($actual, $expected): void {
    if ($actual !== $expected) {
        throw new Exception('expected ' . json_encode($expected) . ', received ' . json_encode($actual));
    }
}

function open_session(): void {
    session_id(SESSION);
    expect(session_start(), true);
}

$settings = [
    'session.save_handler' => 'redis',
    'session.save_path' => 'tcp://127.0.0.1:' . getenv('PORT'),
    'session.gc_maxlifetime' => '600',
    'session.use_cookies' => '0',
    'redis.session.locking_enabled' => '1',
    'redis.session.lock_retries' => '-1',
    'redis.session.lock_wait_time' => '1000',
];
foreach ($settings as $name => $value) {
    ini_set($name, $value);
}

if ($argc > 1) {
    for ($i = 0; $i < VISITS; ++$i) {
        open_session();
        $_SESSION['visits'] = ($_SESSION['visits'] ?? 0) + 1;
        session_write_close();
    }
    exit;
}

$visitors = array_map(fn() => proc_open([PHP_BINARY, __FILE__, 'visit'], [], $pipes), range(1, VISITORS));
expect(array_map('proc_close', $visitors), array_fill(0, VISITORS, 0));

$redis = new Redis();
$redis->connect('127.0.0.1', (int) getenv('PORT'));
expect($redis->keys('*'), ['PHPREDIS_SESSION:' . SESSION]);
expect($redis->ttl('PHPREDIS_SESSION:' . SESSION) > 500, true);
open_session();
expect($_SESSION, ['visits' => VISITORS * VISITS]);
session_destroy();
expect($redis->dbSize(), 0);
