import com.google.protobuf.*;
import java.nio.ByteBuffer;

/** Protocol Buffers encodes and decodes in arrays and direct buffers, both of which it reads with `Unsafe`. */
public class Driver {
    public static void main(String[] args) throws Exception {
        long hash = 0;
        for (int i = 0; i < 10_000; i++) {
            var list = ListValue.newBuilder().addValues(Value.newBuilder().setNumberValue(i / 3.0)).addValues(Value.newBuilder().setStringValue("é€𝄞".repeat(i % 9)));
            Struct message = Struct.newBuilder().putFields("key" + i, Value.newBuilder().setListValue(list).build()).build();
            ByteBuffer buffer = i % 50 == 0 ? ByteBuffer.allocateDirect(200) : ByteBuffer.allocate(200);
            CodedOutputStream output = CodedOutputStream.newInstance(buffer);
            message.writeTo(output);
            output.flush();
            hash = hash * 31 + Struct.parseFrom(buffer.flip()).toString().hashCode();
        }
        System.out.println(hash);
        ByteString schema = DescriptorProtos.getDescriptor().toProto().toByteString();
        System.out.println(DynamicMessage.parseFrom(DescriptorProtos.FileDescriptorProto.getDescriptor(), schema).toString().hashCode());
    }
}
