import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.Closeable;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.framework.recipes.barriers.DistributedDoubleBarrier;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.leader.LeaderSelector;
import org.apache.curator.framework.recipes.leader.LeaderSelectorListenerAdapter;
import org.apache.curator.framework.recipes.leader.Participant;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.Revoker;
import org.apache.curator.framework.recipes.nodes.GroupMember;
import org.apache.curator.framework.recipes.shared.SharedCount;
import org.apache.curator.framework.recipes.shared.SharedValue;
import org.apache.curator.retry.RetryNTimes;
import org.apache.curator.x.discovery.ServiceDiscovery;
import org.apache.curator.x.discovery.ServiceDiscoveryBuilder;
import org.apache.curator.x.discovery.ServiceInstance;
import org.apache.curator.x.discovery.ServiceProvider;
import org.apache.curator.x.discovery.ServiceType;
import org.apache.curator.x.discovery.UriSpec;

/** One Java process, as the Go tests see it: a Curator client with recipes at one path. */
public class Peer {
    private final Deque<Closeable> open = new ArrayDeque<>();
    private CuratorFramework client;
    private String path;

    public void connect(String hosts, String namespace, String path) throws Exception {
        this.path = path;
        client = keep(CuratorFrameworkFactory.builder().connectString(hosts).namespace(namespace)
                .retryPolicy(new RetryNTimes(3, 100)).build());
        client.start();
        client.blockUntilConnected();
        var readWrite = new InterProcessReadWriteLock(client, path);
        locks = Map.of("mutex", new InterProcessMutex(client, path), "read", readWrite.readLock(), "write", readWrite.writeLock());
    }

    private <T extends Closeable> T keep(T recipe) {
        open.push(recipe);
        return recipe;
    }

    /** Closes the recipe that was started last. */
    public void stop() throws Exception { open.pop().close(); }

    public void close() throws Exception {
        while (!open.isEmpty()) stop();
    }

    // Locks

    private Map<String, InterProcessMutex> locks;
    private final CountDownLatch revoked = new CountDownLatch(1);

    public void acquire(String kind) throws Exception { locks.get(kind).acquire(); }

    public boolean tryAcquire(String kind) throws Exception { return locks.get(kind).acquire(0, MILLISECONDS); }

    public void release(String kind) throws Exception { locks.get(kind).release(); }

    public void makeRevocable(String kind) { locks.get(kind).makeRevocable(lock -> revoked.countDown()); }

    public void awaitRevocation() throws Exception { revoked.await(); }

    public void revoke(String kind) throws Exception {
        Revoker.attemptRevoke(client, locks.get(kind).getParticipantNodes().iterator().next());
    }

    // Elections

    private Callable<Boolean> leads;
    private Callable<Collection<Participant>> participants;

    public void startLeaderLatch(String id) throws Exception {
        var latch = keep(new LeaderLatch(client, path, id));
        leads = latch::hasLeadership;
        participants = latch::getParticipants;
        latch.start();
    }

    public void startLeaderSelector(String id) {
        var selector = keep(new LeaderSelector(client, path, new LeaderSelectorListenerAdapter() {
            public void takeLeadership(CuratorFramework client) throws Exception { new CountDownLatch(1).await(); }
        }));
        leads = selector::hasLeadership;
        participants = selector::getParticipants;
        selector.setId(id);
        selector.start();
    }

    public boolean leads() throws Exception { return leads.call(); }

    public List<String> candidates() throws Exception { return participants.call().stream().map(Participant::getId).toList(); }

    // Barriers

    private DistributedDoubleBarrier round;

    public void shutGate() throws Exception { new DistributedBarrier(client, path).setBarrier(); }

    public void openGate() throws Exception { new DistributedBarrier(client, path).removeBarrier(); }

    public void waitAtGate() throws Exception { new DistributedBarrier(client, path).waitOnBarrier(); }

    public void enter(int size) throws Exception {
        round = new DistributedDoubleBarrier(client, path, size);
        round.enter();
    }

    public void leave() throws Exception { round.leave(); }

    // Numbers and values

    private SharedCount sharedCount;
    private SharedValue sharedValue;

    public long add(long delta) throws Exception {
        return new DistributedAtomicLong(client, path, new RetryNTimes(Integer.MAX_VALUE, 0)).add(delta).postValue();
    }

    public void startSharedCount(int seed) throws Exception {
        sharedCount = keep(new SharedCount(client, path, seed));
        sharedCount.start();
    }

    public int getCount() { return sharedCount.getCount(); }

    public void setCount(int count) throws Exception { sharedCount.setCount(count); }

    public void startSharedValue(String seed) throws Exception {
        sharedValue = keep(new SharedValue(client, path, seed.getBytes(UTF_8)));
        sharedValue.start();
    }

    public String getValue() { return new String(sharedValue.getValue(), UTF_8); }

    public void setValue(String value) throws Exception { sharedValue.setValue(value.getBytes(UTF_8)); }

    // Groups

    private GroupMember member;

    public void joinGroup(String id, String payload) {
        member = keep(new GroupMember(client, path, id, payload.getBytes(UTF_8)));
        member.start();
    }

    public void setPayload(String payload) { member.setThisData(payload.getBytes(UTF_8)); }

    public String members() {
        var members = new TreeMap<String, String>();
        member.getCurrentMembers().forEach((id, payload) -> members.put(id, new String(payload, UTF_8)));
        return members.toString();
    }

    // Discovery

    public static class Details {
        public String zone;
    }

    private ServiceDiscovery<Details> discovery;
    private ServiceProvider<Details> provider;

    public void startDiscovery(String service) throws Exception {
        discovery = keep(ServiceDiscoveryBuilder.builder(Details.class).client(client).basePath(path).build());
        discovery.start();
        provider = keep(discovery.serviceProviderBuilder().serviceName(service).build());
        provider.start();
    }

    public void register(String service, String id, String type, String zone) throws Exception {
        var details = new Details();
        details.zone = zone;
        discovery.registerService(ServiceInstance.<Details>builder().name(service).id(id).address("java.example").port(8080)
                .serviceType(ServiceType.valueOf(type)).registrationTimeUTC(1_700_000_000_123L)
                .uriSpec(new UriSpec("{scheme}://{address}:{port}/v1")).payload(details).build());
    }

    public void unregister(String service, String id) throws Exception {
        discovery.unregisterService(discovery.queryForInstance(service, id));
    }

    /** Describes the instances that the provider picks from. */
    public List<String> provided() throws Exception {
        return provider.getAllInstances().stream()
                .map(i -> String.join(" ", i.getId(), i.getServiceType().name(), i.buildUriSpec(), i.getPayload().zone,
                        Long.toString(i.getRegistrationTimeUTC())))
                .sorted().toList();
    }
}
