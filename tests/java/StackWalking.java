// StackWalker: the details of frames, walks of several batches, walks within walks, and the caller's class.
import static java.lang.StackWalker.Option.DROP_METHOD_INFO;
import static java.lang.StackWalker.Option.RETAIN_CLASS_REFERENCE;

import java.lang.StackWalker.StackFrame;
import java.util.stream.Stream;

public class StackWalking {
    static final StackWalker WALKER = StackWalker.getInstance(RETAIN_CLASS_REFERENCE);

    static class Other {
        public static Class<?> caller() {
            return WALKER.getCallerClass();
        }
    }

    static long depthBelow(int calls) {
        return calls > 0 ? depthBelow(calls - 1) : WALKER.walk(Stream::count);
    }

    static void describe(StackFrame frame) {
        System.out.println(frame + " " + frame.getDeclaringClass() + " " + frame.getDescriptor() + " "
                + frame.getByteCodeIndex() + " " + frame.isNativeMethod());
    }

    public static void main(String[] args) throws Exception {
        Runnable throughLambda = () -> WALKER.forEach(StackWalking::describe);
        throughLambda.run();
        System.out.println(depthBelow(500));
        WALKER.forEach(frame -> System.out.println(frame.getMethodName() + " " + (depthBelow(40) > 40)));
        StackWalker.getInstance(DROP_METHOD_INFO).forEach(frame -> System.out.println(frame.getClassName()));
        System.out.println(Other.caller());
        System.out.println(Other.class.getMethod("caller").invoke(null));
    }
}
