import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.catalina.startup.Tomcat;

/** usage: Shop SECONDS. A Tomcat on the loopback, and a client that keeps it busy. */
public class Shop extends HttpServlet {
    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        response.setContentType("text/html");
        response.getWriter().print(IntStream.range(0, Integer.parseInt(request.getParameter("n")))
                .mapToObj(item -> String.format("<li>Item %d: %.2f</li>", item, item * 1.19))
                .sorted().collect(Collectors.joining("\n")));
    }

    public static void main(String[] arguments) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Tomcat.addServlet(tomcat.addContext("", null), "shop", new Shop()).addMapping("/");
        tomcat.start();
        URI page = URI.create("http://127.0.0.1:" + tomcat.getConnector().getLocalPort() + "/?n=40");
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1000000000;
        while (System.nanoTime() < end) {
            try (InputStream body = page.toURL().openStream()) {
                body.readAllBytes();
            }
        }
        System.exit(0);
    }
}
