import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;

/** Scala's compiler compiles a program, which then runs on Scala's library. */
public class Driver {
    static final String SOURCE = """
        import scala.concurrent._, duration._, ExecutionContext.Implicits.global
        sealed trait Term
        case class Number(value: BigInt) extends Term
        case class Sum(left: Term, right: Term) extends Term
        case class Product(left: Term, right: Term) extends Term
        trait Monoid[A] { def zero: A; def plus(a: A, b: A): A }
        class Work extends Runnable {
          implicit object Longs extends Monoid[Long] { def zero = 0L; def plus(a: Long, b: Long) = a + b }
          def fold[A](all: Seq[A])(implicit m: Monoid[A]) = all.foldLeft(m.zero)(m.plus)
          def value(term: Term): BigInt = term match {
            case Number(n) => n
            case Sum(a, b) => value(a) + value(b)
            case Product(a, b) => value(a) * value(b) % 1000000007
          }
          def tree(depth: Int): Term =
            if (depth < 2) Number(depth + 2) else if (depth % 2 == 0) Sum(tree(depth - 1), tree(depth - 2))
            else Product(tree(depth - 1), tree(depth - 2))
          lazy val primes: Stream[Int] = 2 #:: Stream.from(3).filter(n => primes.takeWhile(p => p * p <= n).forall(n % _ != 0))
          def run(): Unit = {
            println(value(tree(24)))
            println(primes(2000))
            println((1 to 50000).toVector.groupBy(_ % 5).mapValues(all => fold(all.map(_.toLong))).toList.sorted)
            println(Await.result(Future.traverse((1 to 8).toList)(n => Future(value(tree(n + 8)))), 10.minutes))
            println(for (a <- 1 to 20; b <- a to 20; c <- b to 20 if a * a + b * b == c * c) yield (a, b, c))
          }
        }
        """;

    public static void main(String[] args) throws Exception {
        Path classes = Files.createDirectory(Path.of("classes"));
        Files.writeString(Path.of("Work.scala"), SOURCE);
        scala.tools.nsc.Main.process(new String[] {"-usejavacp", "-d", "classes", "Work.scala"});
        try (var files = Files.list(classes); var loader = new URLClassLoader(new URL[] {classes.toUri().toURL()})) {
            System.out.println(files.count() + " classes");
            ((Runnable) loader.loadClass("Work").getConstructor().newInstance()).run();
        }
    }
}
