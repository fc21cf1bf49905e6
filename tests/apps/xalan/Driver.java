import java.io.StringReader;
import javax.xml.XMLConstants;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.dom.DOMSource;
import javax.xml.transform.stream.*;
import javax.xml.validation.SchemaFactory;
import org.xml.sax.*;

/** Xerces, found as a service, parses and validates; Xalan transforms, and so does the JDK's compiler of stylesheets. */
public class Driver {
    static StreamSource source(String text) { return new StreamSource(new StringReader(text)); }

    public static void main(String[] args) throws Exception {
        var text = new StringBuilder("<all>");
        for (int i = 0; i < 5000; i++) text.append("<n kind='k").append(i % 3).append("'>").append(i * 7919 % 5003).append("</n>");
        var parsers = DocumentBuilderFactory.newNSInstance();
        var document = new DOMSource(parsers.newDocumentBuilder().parse(new InputSource(new StringReader(text + "</all>"))));
        try {
            SchemaFactory.newInstance(XMLConstants.W3C_XML_SCHEMA_NS_URI).newSchema(source("""
                <schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="all"><complexType><sequence maxOccurs="unbounded">
                  <element name="n"><complexType><simpleContent><extension base="byte"><attribute name="kind"/></extension></simpleContent></complexType></element>
                </sequence></complexType></element></schema>""")).newValidator().validate(document);
        } catch (SAXException error) {
            System.out.println(parsers.getClass().getName() + ": " + error.getMessage());
        }
        for (var factory : new TransformerFactory[] {TransformerFactory.newInstance(), TransformerFactory.newDefaultInstance()}) {
            System.out.println(factory.getClass().getName());
            factory.newTransformer(source("""
                <xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
                  <xsl:key name="kind" match="n" use="@kind"/>
                  <xsl:template match="/"><top sum="{sum(key('kind', 'k1'))}"><xsl:for-each select="//n">
                    <xsl:sort data-type="number" order="descending"/><xsl:if test="position() &lt; 4"><xsl:copy-of select="."/></xsl:if>
                  </xsl:for-each></top></xsl:template>
                </xsl:stylesheet>""")).transform(document, new StreamResult(System.out));
        }
    }
}
