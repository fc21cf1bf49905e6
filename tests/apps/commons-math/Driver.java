import org.apache.commons.math3.analysis.integration.RombergIntegrator;
import org.apache.commons.math3.dfp.DfpField;
import org.apache.commons.math3.fraction.BigFraction;
import org.apache.commons.math3.linear.*;
import org.apache.commons.math3.random.*;
import org.apache.commons.math3.stat.descriptive.DescriptiveStatistics;
import org.apache.commons.math3.transform.*;
import org.apache.commons.math3.util.FastMath;

/** Commons Math computes with its own elementary functions, so every digit must agree. */
public class Driver {
    public static void main(String[] args) {
        var random = new Well19937c(5);
        double[] samples = new double[1 << 15];
        java.util.Arrays.setAll(samples, i -> random.nextGaussian() + FastMath.sin(i / 10.0));
        var statistics = new DescriptiveStatistics(samples);
        System.out.println(statistics.getKurtosis() + " " + statistics.getPercentile(90));
        System.out.println(new FastFourierTransformer(DftNormalization.STANDARD).transform(samples, TransformType.FORWARD)[522]);
        RealMatrix matrix = MatrixUtils.createRealMatrix(90, 90);
        for (int i = 0; i < 8100; i++) matrix.setEntry(i / 90, i % 90, samples[i]);
        System.out.println(new LUDecomposition(matrix).getDeterminant() + " " + new SingularValueDecomposition(matrix).getConditionNumber());
        System.out.println(new EigenDecomposition(matrix.multiply(matrix.transpose())).getRealEigenvalue(3));
        System.out.println(new RombergIntegrator().integrate(1 << 20, x -> FastMath.exp(-x * x) * FastMath.pow(x, 2.5), 0, 6));
        BigFraction harmonic = BigFraction.ZERO;
        for (int i = 1; i < 800; i++) harmonic = harmonic.add(new BigFraction(1, i));
        System.out.println(harmonic.bigDecimalValue(40, 4) + " " + new DfpField(80).getPi().sqrt());
    }
}
