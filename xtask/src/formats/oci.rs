//! A KubeVirt container disk: a container image whose only file is a disk in `/disk`, as a tar of the OCI image layout.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use ibrik_image::Architecture;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::archive::Archive;
use crate::image::Image;

pub const FIRST_ENTRY: &str = "oci-layout";
/// The user and the group that KubeVirt runs QEMU as.
const QEMU_USER: u64 = 107;
const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";
const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIGURATION_TYPE: &str = "application/vnd.oci.image.config.v1+json";
const LAYER_TYPE: &str = "application/vnd.oci.image.layer.v1.tar+gzip";

pub fn write(image: &Image, output: &Path) -> Result<()> {
    // The folder for temporary files may be in memory, and a disk is large.
    let folder = output.parent().context("it names no file")?;
    let disk = tempfile::Builder::new().prefix(".ibrik-").tempfile_in(folder)?;
    super::write_qcow2(image, disk.path())?;
    let layer_file = tempfile::tempfile_in(folder)?;
    let (layer, uncompressed) = write_layer(disk.as_file(), &layer_file)?;
    drop(disk);

    let architecture = match image.manifest.architecture() {
        Architecture::X86_64 => "amd64",
        Architecture::Aarch64 => "arm64",
    };
    let mut archive = Archive::new(BufWriter::new(File::create(output)?), 0);
    archive.add_text(FIRST_ENTRY, &json!({ "imageLayoutVersion": "1.0.0" }).to_string())?;
    archive.add_folder("blobs")?;
    archive.add_folder("blobs/sha256")?;
    archive.add_file(layer.path(), 0o644, &layer_file)?;
    let mut add_document = |media_type, document: Value| {
        let (text, mut measured) = (document.to_string(), Measured::new(io::sink()));
        measured.write_all(text.as_bytes())?;
        let (_, blob) = measured.finish();
        archive.add_text(blob.path(), &text).map(|()| blob.descriptor(media_type))
    };
    // Nothing in the container runs, but a node pulls only images that name its own system.
    let configuration = json!({
        "architecture": architecture,
        "os": "linux",
        "config": {},
        "rootfs": { "type": "layers", "diff_ids": [uncompressed.digest()] },
    });
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": add_document(CONFIGURATION_TYPE, configuration)?,
        "layers": [layer.descriptor(LAYER_TYPE)],
    });
    let mut entry = add_document(MANIFEST_TYPE, manifest)?;
    entry["platform"] = json!({ "architecture": architecture, "os": "linux" });
    let index = json!({ "schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": [entry] });
    archive.add_text("index.json", &index.to_string())?;
    Ok(archive.finish()?.flush()?)
}

/// Gives the layer as it is stored, and as it is before compression.
fn write_layer(disk: &File, output: &File) -> io::Result<(Blob, Blob)> {
    let compressor = GzEncoder::new(Measured::new(output), Compression::default());
    let mut layer = Archive::new(Measured::new(compressor), QEMU_USER);
    layer.add_folder("disk")?;
    layer.add_file("disk/ibrik.qcow2", 0o444, disk)?;
    let (compressor, uncompressed) = layer.finish()?.finish();
    Ok((compressor.finish()?.finish().1, uncompressed))
}

/// Content as the layout names it.
struct Blob {
    hash: String,
    size: u64,
}

impl Blob {
    fn digest(&self) -> String {
        format!("sha256:{}", self.hash)
    }

    fn path(&self) -> String {
        format!("blobs/sha256/{}", self.hash)
    }

    fn descriptor(&self, media_type: &str) -> Value {
        json!({ "mediaType": media_type, "digest": self.digest(), "size": self.size })
    }
}

/// Hashes and counts what passes through.
struct Measured<W> {
    output: W,
    hash: Sha256,
    size: u64,
}

impl<W> Measured<W> {
    fn new(output: W) -> Self {
        Self { output, hash: Sha256::new(), size: 0 }
    }

    fn finish(self) -> (W, Blob) {
        (self.output, Blob { hash: format!("{:x}", self.hash.finalize()), size: self.size })
    }
}

impl<W: Write> Write for Measured<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.output.write(bytes)?;
        self.hash.update(&bytes[..count]);
        self.size += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
