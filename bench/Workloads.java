import java.io.Closeable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.concurrent.atomic.AtomicLongArray;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.curator.framework.recipes.cache.CuratorCacheListener;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.framework.recipes.queue.DistributedQueue;
import org.apache.curator.framework.recipes.queue.QueueBuilder;
import org.apache.curator.framework.recipes.queue.QueueConsumer;
import org.apache.curator.framework.recipes.queue.QueueSerializer;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.RetryNTimes;

/** Curator's side of the benchmark. Each method times and checks as the Go function of its name does. */
public class Workloads {
    /** Size is the number of permits, items or cached nodes. Times are in nanoseconds. */
    public record Trial(String hosts, String path, int clients, int threads, long window, int size) {}

    public record Sample(double rate, long p50, long p99) {}

    private interface Acquire { AutoCloseable acquire() throws Exception; }

    private interface Op { void run(int worker, BooleanSupplier warming) throws Exception; }

    private interface Task { void run(int index) throws Exception; }

    private static class Clients implements Closeable {
        private final List<CuratorFramework> all = new ArrayList<>();

        Clients(Trial t, int n) throws InterruptedException {
            for (int i = 0; i < n; i++) {
                // The ensemble tracker would lead a client around the proxy that adds delay.
                var client = CuratorFrameworkFactory.builder().connectString(t.hosts).ensembleTracker(false)
                        .sessionTimeoutMs(15_000).retryPolicy(new RetryNTimes(3, 100)).build();
                all.add(client);
                client.start();
                client.blockUntilConnected();
            }
        }

        CuratorFramework of(int worker) { return all.get(worker % all.size()); }

        public void close() { all.parallelStream().forEach(CuratorFramework::close); }
    }

    private record Room(int limit, AtomicInteger inside) {
        Room(int limit) { this(limit, new AtomicInteger()); }

        void visit(Acquire lock, LongSupplier stay) throws Exception {
            try (var hold = lock.acquire()) {
                check(inside.incrementAndGet() <= limit, "the lock let in too many holders");
                long stayMillis = stay.getAsLong();
                if (stayMillis > 0) Thread.sleep(stayMillis);
                inside.decrementAndGet();
            }
        }
    }

    private static Acquire mutex(CuratorFramework client, String path) {
        var mutex = new InterProcessMutex(client, path);
        return () -> {
            mutex.acquire();
            return mutex::release;
        };
    }

    public Sample oneLock(Trial t) throws Exception {
        var room = new Room(1);
        try (var clients = new Clients(t, t.clients)) {
            var locks = clients.all.stream().map(c -> mutex(c, t.path + "/lock")).toList();
            return loop(t, (w, warming) -> room.visit(locks.get(w % t.clients), () -> warming.getAsBoolean() ? 2 : 0));
        }
    }

    public Sample oneSemaphore(Trial t) throws Exception {
        var room = new Room(t.size);
        try (var clients = new Clients(t, t.clients)) {
            var all = clients.all.stream().map(c -> new InterProcessSemaphoreV2(c, t.path + "/semaphore", t.size)).toList();
            return loop(t, (w, warming) -> room.visit(all.get(w % t.clients)::acquire, () -> warming.getAsBoolean() ? 2L * t.size : 0));
        }
    }

    public Sample lockEach(Trial t) throws Exception {
        probe(t);
        try (var clients = new Clients(t, t.clients)) {
            var locks = new ArrayList<Acquire>();
            for (int w = 0; w < t.clients * t.threads; w++) locks.add(mutex(clients.of(w), t.path + "/n" + w));
            return loop(t, (w, warming) -> locks.get(w).acquire().close());
        }
    }

    public Sample freshLocks(Trial t) throws Exception {
        probe(t);
        var used = new AtomicLong();
        try (var clients = new Clients(t, t.clients)) {
            return loop(t, (w, warming) -> mutex(clients.of(w), t.path + "/n" + used.incrementAndGet()).acquire().close());
        }
    }

    private static void probe(Trial t) throws Exception {
        var room = new Room(1);
        try (var rivals = new Clients(t, 2)) {
            each(2, i -> room.visit(mutex(rivals.of(i), t.path + "/probe"), () -> 20));
        }
    }

    public Sample oneCounter(Trial t) throws Exception {
        var added = new AtomicLong();
        try (var clients = new Clients(t, t.clients)) {
            var atOnce = new RetryNTimes(Integer.MAX_VALUE, 0);
            var counters = clients.all.stream().map(c -> new DistributedAtomicLong(c, t.path + "/node", atOnce)).toList();
            counters.get(0).initialize(0L);
            Sample sample = loop(t, (w, warming) -> {
                check(counters.get(w % t.clients).increment().succeeded(), "an increment gave up");
                added.incrementAndGet();
            });
            counters.get(0).add(0L); // a follower catches up
            check(counters.get(0).get().postValue() == added.get(), "wrong count");
            return sample;
        }
    }

    public Sample loadCache(Trial t) throws Exception {
        var loads = new ArrayList<Long>();
        long elapsed = 0;
        try (var clients = new Clients(t, 1)) {
            while (elapsed < t.window) {
                long began = System.nanoTime();
                try (var cache = CuratorCache.build(clients.of(0), t.path)) {
                    var ready = new CountDownLatch(1);
                    cache.listenable().addListener(CuratorCacheListener.builder().forInitialized(ready::countDown).build());
                    cache.start();
                    ready.await();
                    long took = System.nanoTime() - began;
                    loads.add(took);
                    elapsed += took;
                    check(cache.size() == t.size + 1, "wrong number of nodes");
                }
            }
        }
        return sample(loads.size() * t.size, elapsed, loads);
    }

    public Sample oneQueue(Trial t) throws Exception {
        var putAt = new AtomicLongArray(t.size);
        var latencies = Collections.synchronizedList(new ArrayList<Long>());
        var left = new CountDownLatch(t.size);
        var consumer = new QueueConsumer<Integer>() {
            public void consumeMessage(Integer item) {
                long at = putAt.getAndSet(item, 0);
                if (at == 0) return; // at least once allows a repeat
                latencies.add(System.nanoTime() - at);
                left.countDown();
            }

            public void stateChanged(CuratorFramework client, ConnectionState state) {}
        };
        var queues = new ArrayList<DistributedQueue<Integer>>();
        try (var clients = new Clients(t, t.clients)) {
            for (int c = 0; c < t.clients; c++) {
                queues.add(QueueBuilder.builder(clients.of(c), c % 2 == 0 ? null : consumer, INTEGERS, t.path + "/queue")
                        .lockPath(t.path + "/locks").putInBackground(false).buildQueue());
                queues.get(c).start();
            }
            var puts = new AtomicInteger();
            long began = System.nanoTime();
            each(t.clients / 2, producer -> {
                for (int i; (i = puts.getAndIncrement()) < t.size; ) {
                    putAt.set(i, System.nanoTime());
                    queues.get(2 * producer).put(i);
                }
            });
            left.await();
            long elapsed = System.nanoTime() - began;
            for (var queue : queues) queue.close();
            return sample(t.size, elapsed, latencies);
        }
    }

    private static final QueueSerializer<Integer> INTEGERS = new QueueSerializer<>() {
        public byte[] serialize(Integer item) { return ByteBuffer.allocate(4).putInt(item).array(); }

        public Integer deserialize(byte[] data) { return ByteBuffer.wrap(data).getInt(); }
    };

    private static Sample loop(Trial t, Op op) throws Exception {
        var latencies = Collections.synchronizedList(new ArrayList<Long>());
        var inWindow = new AtomicInteger();
        long opens = System.nanoTime() + t.window / 5, closes = opens + t.window;
        each(t.clients * t.threads, worker -> {
            var own = new ArrayList<Long>();
            for (long began = System.nanoTime(), ended; began < closes; began = ended) {
                op.run(worker, () -> System.nanoTime() < opens);
                ended = System.nanoTime();
                if (ended > opens) own.add(ended - Math.max(began, opens));
                if (ended > opens && ended < closes) inWindow.incrementAndGet();
            }
            latencies.addAll(own);
        });
        return sample(inWindow.get(), t.window, latencies);
    }

    private static void each(int n, Task task) throws Exception {
        var pool = Executors.newFixedThreadPool(n);
        try {
            var done = new ExecutorCompletionService<Void>(pool);
            for (int i = 0; i < n; i++) {
                int index = i;
                done.submit((Callable<Void>) () -> {
                    task.run(index);
                    return null;
                });
            }
            for (int i = 0; i < n; i++) done.take().get();
        } finally {
            pool.shutdownNow();
        }
    }

    private static Sample sample(int ops, long elapsed, List<Long> latencies) {
        check(ops > 0, "nothing was done: raise -duration");
        Collections.sort(latencies);
        int n = latencies.size();
        return new Sample(ops * 1e9 / elapsed, latencies.get(n / 2), latencies.get(n * 99 / 100));
    }

    private static void check(boolean holds, String otherwise) {
        if (!holds) throw new IllegalStateException(otherwise);
    }
}
