//! A folder of results, held against other processes and kept off other people's files.

use std::fs;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use super::file::{free_name, write_file};
use super::inventory::{Author, Inventory};
use super::locks::Lock;
use crate::Error;
use chainsim_report::Checksum;

pub(crate) struct Claim {
    pub(crate) folder: PathBuf,
    pub(crate) lock: Lock,
}

pub(super) fn refuse_to_touch(path: &Path, author: Author) -> Error {
    let why = match author {
        Author::Editor => "has changed since chainsim wrote it",
        _ => "is not a file that chainsim wrote",
    };
    Error::input(format!(
        "{} {why}, and would be replaced; move it, or choose another folder",
        path.display()
    ))
}

impl Claim {
    /// Makes the folder if need be. The parts of a sweep share it.
    pub(crate) fn take(folder: &Path, is_shared: bool) -> Result<Self, Error> {
        if folder.exists() && !folder.is_dir() {
            return Err(Error::input(format!("{} is not a folder", folder.display())));
        }
        let lock = fs::create_dir_all(folder)
            .and_then(|()| Lock::take(folder.join(".chainsim-lock"), is_shared));
        let lock = lock.map_err(Error::writing(folder))?.ok_or_else(|| Self::busy(folder))?;
        Ok(Self { folder: folder.to_owned(), lock })
    }

    pub(crate) fn busy(folder: &Path) -> Error {
        Error::input(format!(
            "another run or sweep is writing to {}; wait for it, or choose another folder",
            folder.display()
        ))
    }

    pub(crate) fn holds(&self, name: &str) -> bool {
        self.folder.join(name).exists()
    }

    /// Refuses a folder in which someone else has a file of one of these names.
    pub(crate) fn refuse_strangers(&self, names: &[&str]) -> Result<(), Error> {
        let inventory = Inventory::read(&self.folder, names)?;
        match names.iter().find(|name| inventory.author(&self.folder, name) == Author::Stranger) {
            Some(name) => Err(refuse_to_touch(&self.folder.join(name), Author::Stranger)),
            None => Ok(()),
        }
    }

    /// Writes files that follow from a journal or a search. What someone else has put under such
    /// a name gets another. `all` names every such file that the folder may hold.
    pub(crate) fn replace(
        &self,
        files: &mut [(&str, impl Read + Seek)],
        all: &[&str],
    ) -> Result<(), Error> {
        let mut inventory = Inventory::read(&self.folder, all)?;
        for (name, content) in &mut *files {
            let path = self.folder.join(*name);
            let mut sum_of_first = |bytes| {
                content.rewind()?;
                Checksum::of(content.by_ref().take(bytes))
            };
            let is_foreign =
                matches!(inventory.author(&self.folder, name), Author::Editor | Author::Stranger);
            // A file that was only cut off holds nothing of its own.
            let mut was_cut_off =
                |old: Checksum| sum_of_first(old.bytes).is_ok_and(|new| new == old);
            if is_foreign && !Checksum::of_file(&path).is_ok_and(&mut was_cut_off) {
                fs::rename(&path, free_name(&path, "edited")).map_err(Error::writing(&path))?;
            }
            inventory
                .files
                .insert((*name).into(), sum_of_first(u64::MAX).map_err(Error::writing(&path))?);
        }
        inventory.write(&self.folder)?;
        files.iter_mut().try_for_each(|(name, content)| {
            write_file(&self.folder.join(*name), true, |file| {
                content.rewind()?;
                io::copy(content, file).map(drop)
            })
        })
    }
}
