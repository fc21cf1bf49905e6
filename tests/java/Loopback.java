// What a program that opens no socket may ask about the network.
// @javac -XDstringConcat=inline
import java.net.*;
import java.security.SecureRandom;
import java.util.Collections;

public class Loopback {
    public static void main(String[] args) throws Exception {
        InetAddress address = InetAddress.getByAddress(new byte[] {127, 0, 0, 1});
        System.out.println(address + " " + InetAddress.getByName("localhost").isLoopbackAddress() + " " + Inet6Address.ofLiteral("::1"));
        NetworkInterface loopback = NetworkInterface.getByInetAddress(address);
        System.out.println(loopback + " " + loopback.getIndex() + " " + loopback.isUp() + " " + loopback.isLoopback() + " " + loopback.isPointToPoint()
            + " " + loopback.getHardwareAddress() + " " + loopback.subInterfaces().count());
        System.out.println(loopback.getInterfaceAddresses().stream().filter(bound -> bound.getAddress().equals(address)).map(InterfaceAddress::getNetworkPrefixLength).toList());
        System.out.println(loopback.equals(NetworkInterface.getByName("lo")) + " " + NetworkInterface.getByName("absent") + " " + NetworkInterface.getByIndex(9999));
        System.out.println(Collections.list(NetworkInterface.getNetworkInterfaces()).contains(loopback) + " " + System.inheritedChannel());
        System.out.println(ProxySelector.getDefault().select(URI.create("http://localhost/")) + " " + new SecureRandom().generateSeed(8).length);
    }
}
