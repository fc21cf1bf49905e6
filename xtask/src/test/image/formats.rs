//! `image --format`, as qemu-img, skopeo and tar read it.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Bench, CHECKS_OF_FILES, build_checks, expect_message};
use crate::formats::qemu_img;
use crate::image::Image;
use crate::{folders, process, setup};

/// Runs a tool in the test's folder.
fn read(bench: &Bench, mut tool: Command, words: &str) -> Result<String> {
    process::read_tool(tool.current_dir(&bench.folder).args(words.split_whitespace()))
}

/// Checks a qcow2 file, and the image in it.
fn open_qcow2(bench: &Bench, name: &str) -> Result<Image> {
    read(bench, qemu_img()?, &format!("check -f qcow2 {name}"))?;
    read(bench, qemu_img()?, &format!("convert -f qcow2 -O raw {name} raw"))?;
    let image = Image::open(&bench.folder.path().join("raw"))?;
    image.verify()?;
    ensure!(image.file.metadata()?.len() == image.manifest.size, "the disk does not end with the image");
    Ok(image)
}

/// Has skopeo check the digests as it does for a registry, and takes the disk out of the layer.
fn unpack_container(bench: &Bench) -> Result<PathBuf> {
    let at = |name: &str| bench.folder.path().join(name);
    fs::rename(bench.path(), at("app.tar"))?;
    let skopeo = setup::program("skopeo", "skopeo")?;
    let skopeo = |words: &str| read(bench, Command::new(&skopeo), &format!("--insecure-policy --tmpdir . {words}"));
    skopeo("copy --dest-decompress oci-archive:app.tar dir:copy")?;
    let configuration: Value = serde_json::from_str(&skopeo("inspect --config oci-archive:app.tar")?)?;
    let architecture = if bench.is_x86() { "amd64" } else { "arm64" };
    ensure!(configuration["architecture"] == architecture && configuration["os"] == "linux", "{configuration}");
    // skopeo has named the layer after its own digest of the uncompressed bytes.
    let digest = configuration["rootfs"]["diff_ids"][0].as_str().and_then(|digest| digest.strip_prefix("sha256:"));
    let layer = format!("copy/{}", digest.context("the configuration names no layer")?);

    let listing = read(bench, Command::new("tar"), &format!("--numeric-owner -tvf {layer}"))?;
    let summary = |line: &str| {
        let words = Vec::from_iter(line.split_whitespace());
        format!("{} {}", words[..2].join(" "), words[words.len() - 1])
    };
    let expected = ["drwxr-xr-x 107/107 disk", "-r--r--r-- 107/107 disk/ibrik.qcow2"];
    ensure!(listing.lines().map(summary).eq(expected), "the layer holds\n{listing}");
    read(bench, Command::new("tar"), &format!("--no-same-owner -xf {layer}"))?;
    Ok(at("disk/ibrik.qcow2"))
}

pub fn conversions(bench: &Bench) -> Result<()> {
    let at = |name: &str| bench.folder.path().join(name);
    let image =
        |format| bench.command(&format!("image --no-build --self-test --board {} --format {format}", bench.board.name));
    bench.build("--self-test --data 64M --format oci", &[])?;
    unpack_container(bench)?;
    ensure!(open_qcow2(bench, "disk/ibrik.qcow2")?.manifest.data().is_some(), "the container has no /data");

    fs::create_dir(at("nbd:é, x"))?;
    expect_message(image("qcow2").args(["--data", "64M", "-o", "nbd:é, x/a:b"]), bench.setting, 0, "converted")?;
    fs::rename(at("nbd:é, x/a:b"), at("app.qcow2"))?;
    let size = open_qcow2(bench, "app.qcow2")?.manifest.size;
    ensure!(fs::metadata(at("app.qcow2"))?.len() < size / 4, "the empty /data takes space");
    for line in ["flash app.qcow2 new", "boot app.tar"] {
        expect_message(&mut bench.command(line), bench.setting, 1, "--format raw")?;
    }

    // A converter that breaks off.
    fs::create_dir(at("tools"))?;
    fs::write(at("script"), "#!/bin/sh\nfor last; do :; done\necho half > \"$last\"\nexit 1\n")?;
    // A file that this process has written may still be open in another test's child, and then cannot run.
    read(bench, Command::new("cp"), "script tools/qemu-img")?;
    fs::set_permissions(at("tools/qemu-img"), fs::Permissions::from_mode(0o755))?;
    fs::write(at("old"), "precious")?;
    let entries = folders::entries(bench.folder.path())?;
    let path =
        env::join_paths([at("tools")].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())))?;
    for format in ["qcow2", "oci"] {
        expect_message(image(format).env("PATH", &path).args(["-o", "old"]), bench.setting, 1, "cannot write old")?;
    }
    let is_unchanged = fs::read(at("old"))? == b"precious" && folders::entries(bench.folder.path())? == entries;
    ensure!(is_unchanged, "a failed conversion has changed or left a file");
    Ok(())
}

/// As KubeVirt starts it: through firmware, on an overlay of the container's disk, behind a PCI Express port.
pub fn container_disk_boots(bench: &Bench) -> Result<()> {
    build_checks(bench)?;
    let changes = [
        ("format=raw", "format=qcow2"),
        ("-device virtio-blk-pci", "-device pcie-root-port,id=bridge,chassis=1 -device virtio-blk-pci,bus=bridge"),
    ];
    let mut qemu = bench.alone("--uefi --memory 256M", &changes)?;
    bench.build(&format!("{CHECKS_OF_FILES} --format oci"), &[])?;
    let disk = unpack_container(bench)?;
    process::read_tool(qemu_img()?.args(["create", "-f", "qcow2", "-F", "qcow2", "-b"]).args([disk, bench.path()]))?;
    bench.expect_checks(&mut qemu, 1)
}
