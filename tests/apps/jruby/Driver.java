import org.jruby.Ruby;
import org.jruby.RubyInstanceConfig;

/** JRuby runs a script and compiles its hot methods to bytecode that is full of `invokedynamic`. */
public class Driver {
    static final String SCRIPT = """
        module Shape; def describe; "#{self.class}(#{area.round(2)})"; end; end
        Circle = Struct.new(:radius) { include Shape; def area; Math::PI * radius**2; end }
        class Ghost; def method_missing(name, *rest); [name, rest].inspect; end; end
        def queens(n, placed = [])
          return 1 if placed.size == n
          (0...n).sum { |c| placed.each_with_index.any? { |p, r| p == c || (p - c).abs == placed.size - r } ? 0 : queens(n, placed + [c]) }
        end
        random = Random.new(7)
        words = Array.new(20_000) { random.rand(1296).to_s(36) }
        squares = Enumerator.new { |out| 1.step { |n| out << n * n } }
        [queens(7), Circle.new(3).describe, Ghost.new.haunt(1), 3**100, Rational(3, 4) + 1r / 6,
         words.join(' ').scan(/\\b[a-f]\\d\\b/).group_by(&:itself).map { |w, all| [-all.size, w] }.min(3).inspect,
         Array.new(4) { squares.next }.inspect, Marshal.load(Marshal.dump({a: [1.5, 'two']})).inspect,
         (Integer('x') rescue $!.message), java.util.TreeSet.new(%w[b a c]).to_a.inspect].join("\\n")
        """;

    public static void main(String[] args) {
        var configuration = new RubyInstanceConfig();
        configuration.setDisableGems(true);
        Ruby ruby = Ruby.newInstance(configuration);
        System.out.println(ruby.evalScriptlet(SCRIPT).asJavaString());
        ruby.tearDown();
    }
}
