//! The JDK's module image: looking names up, inflating, and writing a subset.

use std::hint::black_box;

use ibrik_jimage::Image;

use crate::{JDK, Target};

pub const TARGET: Target = Target { name: "module-image", run, samples };

/// Two of the JDK's smallest.
const MODULES: [&str; 2] = ["jdk.nio.mapmode", "java.transaction.xa"];
const RESOURCES: [(&str, &str); 4] = [
    (MODULES[0], "module-info.class"),
    (MODULES[0], "jdk/nio/mapmode/ExtendedMapMode.class"),
    (MODULES[1], "javax/transaction/xa/Xid.class"),
    (MODULES[1], "javax/transaction/xa/XAResource.class"),
];

fn samples() -> Vec<Vec<u8>> {
    let compressed = JDK.subset(&MODULES, |_| false).expect("the JDK is sound");
    let plain = Image::parse(&compressed).and_then(|image| image.subset(&MODULES[..1], |_| true));
    vec![plain.expect("a subset is sound"), compressed]
}

fn read(image: &Image, (module, path): (&str, &str)) -> Option<Vec<u8>> {
    let resource = image.find(module, path.as_bytes())?;
    let bytes = resource.bytes().ok()?;
    assert_eq!(bytes.len(), resource.size());
    Some(bytes.into())
}

fn run(bytes: &[u8]) -> bool {
    let Ok(image) = Image::parse(bytes) else { return false };
    black_box(["jdk/nio/mapmode", "javax/transaction/xa", "jdk", ""].map(|it| image.module_of_package(it.as_bytes())));
    let resources = RESOURCES.map(|name| read(&image, name));
    // Compressing is slow, and is not ours.
    let Ok(subset) = image.subset(&MODULES, |_| true) else { return false };
    let subset = Image::parse(&subset).expect("a subset is sound");
    for (name, resource) in RESOURCES.into_iter().zip(resources).filter(|(_, resource)| resource.is_some()) {
        assert_eq!(read(&subset, name), resource, "the subset changes {name:?}");
    }
    true
}
