// The parts of AWT that need no screen and no drawing: colours, shapes, images and PNG.
// @stress 50000
import java.awt.Color;
import java.awt.GraphicsEnvironment;
import java.awt.Point;
import java.awt.Rectangle;
import java.awt.image.BufferedImage;
import java.io.*;
import javax.imageio.ImageIO;

public class Headless {
    public static void main(String[] args) throws IOException {
        System.out.println(GraphicsEnvironment.isHeadless() + " " + Color.ORANGE.darker());
        System.out.println(new Rectangle(1, 2, 30, 40).union(new Rectangle(new Point(-5, 9))));
        var image = new BufferedImage(9, 7, BufferedImage.TYPE_INT_ARGB);
        image.setRGB(3, 4, 0x80123456);
        var file = new ByteArrayOutputStream();
        System.out.println(ImageIO.write(image, "png", file));
        BufferedImage copy = ImageIO.read(new ByteArrayInputStream(file.toByteArray()));
        System.out.println(copy.getWidth() + " " + Integer.toHexString(copy.getRGB(3, 4)));
    }
}
