import static org.mockito.Mockito.*;

import org.mockito.ArgumentCaptor;

/** Mockito stubs, spies on and verifies an interface and a class whose constructor must not run. */
public class Driver {
    public interface Prices { int of(String item); }

    public static class Ledger {
        public Ledger() { throw new IllegalStateException("constructed"); }
        public void book(String item, long price) {}
    }

    public static class Till {
        public long tax(long price) { return price / 5; }
        public long total(long price) { return price + tax(price); }
    }

    public static void main(String[] args) {
        Prices prices = mock(Prices.class);
        Ledger ledger = mock(Ledger.class);
        Till till = spy(new Till());
        when(prices.of(startsWith("a"))).thenAnswer(call -> call.<String>getArgument(0).length() * 100);
        doReturn(1L).when(till).tax(400);
        for (int i = 0; i < 600; i++) ledger.book("a" + i, till.total(prices.of("a" + i)));
        var booked = ArgumentCaptor.forClass(Long.class);
        verify(ledger, times(600)).book(anyString(), booked.capture());
        System.out.println(booked.getAllValues().stream().mapToLong(price -> price).summaryStatistics());
        try {
            verify(prices, never()).of("a7");
        } catch (AssertionError error) {
            System.out.println(error.getMessage());
        }
    }
}
