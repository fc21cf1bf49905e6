import java.io.StringReader;
import javax.xml.transform.stream.StreamSource;
import net.sf.saxon.s9api.*;

/** Saxon builds a document with XQuery and summarises it with XSLT 3. */
public class Driver {
    public static void main(String[] args) throws SaxonApiException {
        var processor = new Processor(false);
        XdmValue document = processor.newXQueryCompiler().compile("""
            document { <sales>{ for $n in 1 to 8000 return
              <sale day="{xs:date('2024-01-01') + xs:dayTimeDuration('P1D') * ($n mod 120)}" price="{$n * 37 mod 1000 div 8}">{format-integer($n, 'w')}</sale>
            }</sales> }""").load().evaluate();
        Xslt30Transformer transformer = processor.newXsltCompiler().compile(new StreamSource(new StringReader("""
            <xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" expand-text="yes">
              <xsl:template match="/">
                <xsl:for-each-group select="//sale" group-by="format-date(@day, '[MNn]')">
                  <xsl:sort select="sum(current-group()/@price)"/>
                  <month name="{current-grouping-key()}">{format-number(avg(current-group()/@price), '#.000')}, {count(current-group()[matches(., 'ty-?\\s?s\\w+$')])}</month>
                </xsl:for-each-group>
              </xsl:template>
            </xsl:stylesheet>"""))).load30();
        System.out.println(transformer.applyTemplates(document));
    }
}
