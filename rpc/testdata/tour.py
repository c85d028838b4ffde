"""Uses every method of the server at the URL in argv[1], through the example client."""

import base64
import concurrent.futures
import json
import sys
import time

import quorate

client = quorate.Client(sys.argv[1])


def encode(text):
    return base64.b64encode(text.encode()).decode()


def read(path):
    return base64.b64decode(client.call("Get", path=path)["node"]["data"]).decode()


def refused(reason, action):
    try:
        action()
    except quorate.Error as error:
        assert error.reason == reason, (error.reason, error)
    else:
        raise AssertionError(f"not refused as {reason}")


def nodes():
    watch = client.stream("Watch", path="/config", scope="SCOPE_CHILDREN")
    assert next(watch)["nodes"] == []
    version = client.call("Put", path="/config/colour", data=encode("blå"))["version"]
    assert next(u for u in watch if u["nodes"])["nodes"][0]["data"] == encode("blå")
    change = {"set": {"path": "/config/colour", "data": encode("red"), "version": version}}
    client.call("Commit", ops=[change])
    refused("conflict", lambda: client.call("Commit", ops=[change]))
    assert [n["data"] for n in client.call("List", path="/config", scope="SCOPE_CHILDREN")["nodes"]] == [encode("red")]
    client.call("Commit", ops=[{"delete": {"path": "/config/colour"}}])
    assert next(u for u in watch if u["removed"])["removed"] == ["/config/colour"]
    refused("not-found", lambda: read("/config/colour"))


def locks():
    def add_one(_):
        with client.lease("Lock", path="/lock") as hold:
            total = int(read("/total"))  # an overlap would lose an update
            client.call("Commit", ops=[hold.guard, {"set": {"path": "/total", "data": encode(str(total + 1))}}])
            return total, hold.token

    client.call("Put", path="/total", data=encode("0"))
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        tokens = [token for _, token in sorted(pool.map(add_one, range(9)))]
    assert read("/total") == "9" and tokens == sorted(set(tokens)), tokens

    with client.lease("Lock", path="/lock", ttl_ms=3000) as hold:
        refused("busy", lambda: client.lease("Lock", path="/lock", noWait=True).__enter__())
        first = hold.valid_until_ms
        while quorate.clock_ms() <= first:  # only keep-alives take it past this
            time.sleep(0.1)
        assert hold.remaining() > 0, hold.error
    assert hold.remaining() == 0
    refused("fenced", lambda: client.call("Commit", ops=[hold.guard]))


def election():
    leaders = client.stream("WatchLeader", path="/leader")
    assert next(leaders)["token"] == "0"
    with client.lease("Campaign", path="/leader", id="py") as term:
        leader = next(s for s in leaders if s["id"])
        assert (leader["id"], int(leader["token"])) == ("py", term.token)
    next(s for s in leaders if not s["id"])


def counter():
    assert client.call("AddCounter", path="/hits", delta=2**60 + 1)["value"] == str(2**60 + 1)
    client.call("AddCounter", path="/hits", delta=-(2**60))
    assert client.call("GetCounter", path="/hits")["value"] == "1"


def discovery():
    lists = client.stream("WatchService", path="/services", service="web")
    assert next(lists)["instances"] == []
    instance = {"address": "127.0.0.1", "port": 8080, "payload": '{"zone": "a"}'}
    with client.lease("Register", service="web", instance=instance):
        [seen] = next(s for s in lists if s["instances"])["instances"]
        assert seen["id"] and (seen["address"], seen["port"]) == ("127.0.0.1", 8080)
        assert json.loads(seen["payload"]) == {"zone": "a"}
    next(s for s in lists if not s["instances"])


for part in nodes, locks, election, counter, discovery:
    part()
print("done")
