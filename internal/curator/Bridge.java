import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Calls methods of the class named by its argument: one line of JSON in, one out, until its input ends. */
public class Bridge {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

    private record Actor(Object instance, ExecutorService thread) {}

    public static void main(String[] args) throws Exception {
        var constructor = Class.forName(args[0]).getConstructor();
        var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        Map<String, Actor> actors = new HashMap<>();
        for (String line; (line = in.readLine()) != null; ) {
            JsonNode request = JSON.readTree(line);
            String name = request.get("actor").asText();
            if (!actors.containsKey(name)) {
                actors.put(name, new Actor(constructor.newInstance(), Executors.newSingleThreadExecutor()));
            }
            Actor actor = actors.get(name);
            actor.thread.execute(() -> OUT.println(answer(actor.instance, request)));
        }
        System.exit(0);
    }

    private static ObjectNode answer(Object instance, JsonNode request) {
        ObjectNode reply = JSON.createObjectNode().set("id", request.get("id"));
        try {
            return reply.set("result", JSON.valueToTree(invoke(instance, request)));
        } catch (InvocationTargetException e) {
            return reply.put("error", e.getCause().toString());
        } catch (Exception e) {
            return reply.put("error", e.toString());
        }
    }

    private static Object invoke(Object instance, JsonNode request) throws Exception {
        String name = request.get("method").asText();
        Method method = Arrays.stream(instance.getClass().getMethods())
                .filter(m -> m.getName().equals(name))
                .findFirst()
                .orElseThrow(() -> new NoSuchMethodException(name));
        Object[] args = new Object[method.getParameterCount()];
        for (int i = 0; i < args.length; i++) {
            args[i] = JSON.treeToValue(request.get("args").get(i), method.getParameterTypes()[i]);
        }
        return method.invoke(instance, args);
    }
}
