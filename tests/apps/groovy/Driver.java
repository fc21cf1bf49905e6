import groovy.lang.GroovyShell;

/** Groovy compiles and runs a script with traits, AST transforms, builders and a changed metaclass. */
public class Driver {
    static final String SCRIPT = """
        import groovy.transform.*
        trait Named { abstract String getName(); String greet() { "hello $name" } }
        @Canonical class Item implements Named { String name; BigDecimal price; int count }
        class Ghost { def methodMissing(String name, arguments) { "$name${arguments as List}" } }
        @CompileStatic long collatz(long n) { long steps = 0; for (; n != 1; steps++) n = (n & 1) ? 3 * n + 1 : n >> 1; steps }
        def random = new Random(3)
        def items = (1..5000).collect { new Item("item${it % 7}", random.nextInt(1000) / 8, it % 13) }
        println items.groupBy { it.name }.collectEntries { name, all -> [name, all.sum { it.price * it.count }] }
        println items.max { it.price }.greet() + ' ' + items[4]
        println((1..20000).max { collatz(it) })
        def fibonacci; fibonacci = { n -> n < 2 ? n as BigInteger : fibonacci(n - 1) + fibonacci(n - 2) }.memoize()
        (1..150).each(fibonacci); println fibonacci(150)
        Item.metaClass.total = { -> delegate.price * delegate.count }
        println new Item('late', 2.5, 4).total().toString() + ' ' + new Ghost().haunt(1, 'two')
        def text = new StringWriter()
        new groovy.xml.MarkupBuilder(text).order(id: 7) { items.take(3).each { line(it.name, price: it.price) } }
        println new XmlSlurper().parseText(text.toString()).line*.@price
        println groovy.json.JsonOutput.toJson([sizes: [1, 2, 3], nested: [ok: true]])
        try { assert items.size() == 2 + 2 } catch (AssertionError error) { println error.message.readLines()[0] }
        """;

    public static void main(String[] args) {
        new GroovyShell().evaluate(SCRIPT, "Work.groovy");
    }
}
