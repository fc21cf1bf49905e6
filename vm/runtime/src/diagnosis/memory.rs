//! Reports on where the memory has gone.

use alloc::vec::Vec;
use core::cmp::Reverse;
use core::fmt::{self, Write};
use core::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use ibrik_heap::Request;

use crate::statistics::Usage;
use crate::{Class, Thread, vm};

impl Thread {
    /// The machine's memory by its uses, and the collections so far.
    pub fn write_memory_use(&self, out: &mut dyn Write) -> fmt::Result {
        let (vm, mut stacks, mut threads) = (vm(), 0, 0);
        let statistics = &vm.statistics;
        let (pool, heap) = vm.threads.while_stopped(|| {
            vm.threads.for_each(|thread| (stacks, threads) = (stacks + thread.stack.size(), threads + 1));
            (vm.platform.memory().usage(), Usage { used: vm.heap.used(), committed: vm.heap.committed() })
        });
        let (metadata, code) = (statistics.metadata(), statistics.code());
        let classes = statistics.classes_defined.load(Relaxed) - statistics.classes_unloaded.load(Relaxed);
        let rest =
            (pool.total - pool.available).saturating_sub(heap.committed + metadata.committed + code.committed + stacks);
        writeln!(out, "Memory: {}K in all", pool.total >> 10)?;
        let mut row = |name: &str, bytes: usize, detail: fmt::Arguments| {
            writeln!(out, "  {name:<10}{:>10}K  {detail}", bytes >> 10)
        };
        row("heap", heap.committed, format_args!("{}K used, up to {}K", heap.used >> 10, vm.heap.max_size() >> 10))?;
        row("metadata", metadata.committed, format_args!("{}K used, {classes} classes", metadata.used >> 10))?;
        row("code", code.committed, format_args!("{}K used", code.used >> 10))?;
        row("stacks", stacks, format_args!("{threads} threads"))?;
        row("other", rest, format_args!("direct buffers, files, sockets, tables and the kernel's reserve"))?;
        row("available", pool.available, format_args!("free, or caching files"))?;
        let [young, full] = [&statistics.young_collections, &statistics.full_collections].map(|all| &all.tally);
        let (counts, times) =
            ([young, full].map(|tally| tally.count()), [young, full].map(|tally| tally.time().as_millis()));
        writeln!(out, "Collections: {} young in {} ms, {} full in {} ms", counts[0], times[0], counts[1], times[1])
    }

    /// The live objects by class, as `jcmd GC.class_histogram` has them. It collects the whole heap.
    pub fn write_histogram(&self, out: &mut dyn Write) -> fmt::Result {
        self.while_others_are_frozen(|| {
            self.collect(Request::Full, "Heap Inspection");
            let mut classes = HashMap::<&Class, (usize, usize)>::new();
            vm().heap.visit_objects(&mut |object| {
                let (count, bytes) = classes.entry(Class::of(object)).or_default();
                (*count, *bytes) = (*count + 1, *bytes + object.size());
            });
            let mut rows = Vec::from_iter(classes);
            rows.sort_unstable_by_key(|&(class, (_, bytes))| (Reverse(bytes), class.name()));
            writeln!(out, " num     #instances         #bytes  class name\n{:-<55}", "")?;
            let (mut all_objects, mut all_bytes) = (0, 0);
            for (number, (class, (count, bytes))) in (1..).zip(rows) {
                let flat = if class.is_flat_array() { " (flat)" } else { "" };
                writeln!(out, "{number:>4}: {count:>13} {bytes:>14}  {class}{flat}")?;
                (all_objects, all_bytes) = (all_objects + count, all_bytes + bytes);
            }
            writeln!(out, "Total {all_objects:>13} {all_bytes:>14}")
        })
    }
}
