//! Takes a digest of the source that decides results, by which a sweep tells builds apart.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};

/// They show results, and make none.
const SHELLS: [&str; 3] = ["cli", "python", "report"];

fn sorted_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn add(path: &Path, digest: &mut Sha256) -> io::Result<()> {
    if path.is_dir() {
        return sorted_entries(path)?.iter().try_for_each(|entry| add(entry, digest));
    }
    // A checkout on Windows may have other line ends.
    let bytes: Vec<u8> = fs::read(path)?.into_iter().filter(|&byte| byte != b'\r').collect();
    digest.update(bytes);
    Ok(())
}

fn main() -> io::Result<()> {
    // A published crate has no siblings, but its version fixes them.
    let mut sources = vec![PathBuf::from("src")];
    if Path::new("../engine/src").is_dir() {
        let crates = sorted_entries(Path::new(".."))?.into_iter();
        let crates = crates.filter(|path| !SHELLS.iter().any(|shell| path.ends_with(shell)));
        sources = crates.map(|path| path.join("src")).filter(|path| path.is_dir()).collect();
    }
    let mut digest = Sha256::new_with_prefix(env!("CARGO_PKG_VERSION"));
    for source in sources {
        println!("cargo::rerun-if-changed={}", source.display());
        add(&source, &mut digest)?;
    }
    let digest: String = digest.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    println!("cargo::rustc-env=CHAINSIM_SOURCE={digest}");
    Ok(())
}
