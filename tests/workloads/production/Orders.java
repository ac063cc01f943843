import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** An HTTP service that prices an order. usage: Orders PORT */
public class Orders {
    record Item(String name, int price) {}

    static final Pattern DISCOUNTED = Pattern.compile("-\\d*7$");

    static int priceOrder() {
        return IntStream.range(0, 4000)
                .mapToObj(price -> new Item(String.format("item-%d", price * 7919 % 1000), price))
                .sorted(Comparator.comparing(Item::name))
                .filter(item -> DISCOUNTED.matcher(item.name()).find())
                .mapToInt(Item::price)
                .sum();
    }

    public static void main(String[] arguments) throws Exception {
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        HttpServer server = HttpServer.create(address, 0);
        server.createContext("/", exchange -> {
            byte[] answer = String.valueOf(priceOrder()).getBytes();
            exchange.sendResponseHeaders(200, answer.length);
            exchange.getResponseBody().write(answer);
            exchange.close();
        });
        server.start();
    }
}
