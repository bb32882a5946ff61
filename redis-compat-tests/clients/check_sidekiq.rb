# Sidekiq: plain, scheduled, retried and dead jobs. Its worker process loads this file too.
require 'sidekiq'
require 'sidekiq/api'
require 'timeout'

Redis.silence_deprecations = true
ADDRESS = { url: "redis://127.0.0.1:#{ENV.fetch('PORT')}/0" }.freeze
Sidekiq.configure_client { |config| config.redis = ADDRESS }
Sidekiq.configure_server do |config|
  config.redis = ADDRESS
  config.options[:poll_interval_average] = 0.1
end

class Add
  include Sidekiq::Worker

  def perform(key, amount) = Sidekiq.redis { |redis| redis.incrby(key, amount) }
end

class Flaky
  include Sidekiq::Worker
  sidekiq_options retry: 1

  def perform = Sidekiq.redis { |redis| raise 'not yet' if redis.incr('attempts') < 2 }
end

class Broken
  include Sidekiq::Worker
  sidekiq_options retry: 0

  def perform = raise('never')
end

def expect(actual, expected)
  raise "expected #{expected.inspect}, received #{actual.inspect}" unless actual == expected
end

def eventually = Timeout.timeout(60) { sleep 0.02 until yield }
def value(key) = Sidekiq.redis { |redis| redis.get(key) }

unless Sidekiq.server?
  Sidekiq::Client.push_bulk('class' => Add, 'args' => (1..200).map { |n| ['sum', n] })
  Add.perform_in(1, 'later', 7)
  Flaky.perform_async
  Broken.perform_async
  expect([Sidekiq::Queue.new.size, Sidekiq::ScheduledSet.new.size], [202, 1])

  worker = spawn('sidekiq', '--require', File.expand_path(__FILE__), '--concurrency', '5')
  eventually { value('sum') == '20100' && value('later') == '7' && Sidekiq::ProcessSet.new.size == 1 }
  # Sidekiq itself would wait for some seconds.
  eventually do
    Sidekiq::RetrySet.new.retry_all
    value('attempts') == '2'
  end
  Process.kill('TERM', worker)
  expect(Process.wait2(worker).last.exitstatus, 0)

  expect(Sidekiq::DeadSet.new.map(&:klass), ['Broken'])
  stats = Sidekiq::Stats.new
  expect([stats.enqueued, stats.retry_size, stats.scheduled_size, stats.processes_size], [0, 0, 0, 0])
end
