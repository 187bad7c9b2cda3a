//! Where a study's files wait until they are whole, and how they take the place of earlier ones.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use chainsim_report::INVENTORY;
use tempfile::TempDir;

use super::claim::{Claim, refuse_to_touch};
use super::file::free_name;
use super::inventory::{Author, Inventory};
use super::refuse_to_overwrite;
use super::scenario::INPUTS;
use crate::Error;
use crate::output::page::REPORT;
use chainsim_report::Checksum;

pub(super) const SUMMARY: &str = "summary.json";
const PREFIX: &str = "partial-chainsim-";

pub(super) struct Staging {
    /// Inside the folder, so that moving the files out of it cannot fail halfway for lack of room.
    draft: TempDir,
    claim: Claim,
    /// All that the study may write. The summary is the first.
    names: Vec<String>,
    overwrite: bool,
}

impl Staging {
    /// Copies the `inputs` at once, as they may change during a long study.
    pub(super) fn open<'a>(
        folder: &Path,
        mut names: Vec<String>,
        inputs: impl Iterator<Item = (&'a PathBuf, &'a PathBuf)>,
        overwrite: bool,
    ) -> Result<Self, Error> {
        let claim = Claim::take(folder, false)?;
        if claim.holds("sweep.json") || claim.holds("threshold.json") {
            return Err(Error::input(format!(
                "{} holds a sweep or a threshold; choose another folder",
                folder.display()
            )));
        } else if claim.lock.is_real() {
            remove_abandoned_drafts(folder);
        }
        let draft = TempDir::with_prefix_in(PREFIX, folder).map_err(Error::writing(folder))?;
        for (original, copy) in inputs {
            let copied = || {
                fs::create_dir_all(draft.path().join(INPUTS))?;
                io::copy(
                    &mut fs::File::open(original)?,
                    &mut fs::File::create(draft.path().join(copy))?,
                )
            };
            copied().map_err(Error::writing(folder))?;
            names.push(copy.to_string_lossy().into_owned());
        }
        let staging = Self { draft, claim, names, overwrite };
        staging.earlier_files()?;
        Ok(staging)
    }

    pub(super) fn path(&self) -> &Path {
        self.draft.path()
    }

    pub(super) fn folder(&self) -> &Path {
        &self.claim.folder
    }

    /// The files of earlier results, unless they or anything else in the way must stay.
    fn earlier_files(&self) -> Result<Vec<String>, Error> {
        let (folder, names) =
            (self.folder(), Vec::from_iter(self.names.iter().map(String::as_str)));
        let inventory = Inventory::read(folder, &names)?;
        let others =
            inventory.files.keys().map(String::as_str).filter(|name| !names.contains(name));
        let mut earlier = Vec::new();
        for name in names.iter().copied().chain(others) {
            let is_same = || {
                let [old, new] =
                    [folder, self.path()].map(|at| Checksum::of_file(&at.join(name)).ok());
                name.starts_with(INPUTS) && old == new
            };
            match inventory.author(folder, name) {
                Author::Chainsim => earlier.push(name.to_owned()),
                Author::Nobody => {}
                _ if !names.contains(&name) || is_same() => {}
                author => return Err(refuse_to_touch(&folder.join(name), author)),
            }
        }
        match earlier.first().filter(|_| !self.overwrite) {
            Some(name) => Err(refuse_to_overwrite(&folder.join(name))),
            None => Ok(earlier),
        }
    }

    /// Returns a folder of their own, if the files went there to spare what was in their place.
    pub(super) fn publish(self, is_whole: bool) -> Result<Option<PathBuf>, Error> {
        // Making a folder is atomic even where there are no locks.
        let turn = self.folder().join(".chainsim-turn");
        let has_turn = fs::create_dir(&turn).is_ok() || self.claim.lock.is_real();
        let earlier = self
            .earlier_files()
            .ok()
            .filter(|earlier| has_turn && (is_whole || earlier.is_empty()));
        let published = match earlier {
            Some(earlier) => self.replace(&earlier).map(|()| None),
            None => self.keep_apart(if is_whole { "kept" } else { "incomplete" }).map(Some),
        };
        if has_turn {
            fs::remove_dir(turn).ok();
        }
        published
    }

    fn list(&self, is_wanted: impl Fn(&str) -> bool) -> Result<(), Error> {
        let mut inventory = Inventory::default();
        for name in self.names.iter().filter(|name| *name != REPORT && is_wanted(name)) {
            let sum = Checksum::of_file(&self.path().join(name));
            inventory.files.extend(sum.ok().map(|sum| (name.clone(), sum)));
        }
        inventory.write(self.path())
    }

    /// The summary goes first and comes last, so a folder that has one is whole.
    fn replace(&self, earlier: &[String]) -> Result<(), Error> {
        let folder = self.folder();
        // What stays is a user's own input, the same as our copy.
        let is_free =
            |name: &str| earlier.iter().any(|old| old == name) || !folder.join(name).exists();
        self.list(is_free)?;
        let staged =
            self.names.iter().map(String::as_str).filter(|name| self.path().join(name).exists());
        let staged: Vec<&str> = staged.filter(|name| is_free(name)).chain([INVENTORY]).collect();
        let moved = || {
            earlier.iter().try_for_each(|name| fs::remove_file(folder.join(name)))?;
            for name in staged.into_iter().rev() {
                let place = folder.join(name);
                fs::create_dir_all(place.parent().unwrap_or(folder))?;
                fs::rename(self.path().join(name), place)?;
            }
            Ok(())
        };
        moved().map_err(Error::writing(folder))
    }

    fn keep_apart(&self, word: &str) -> Result<PathBuf, Error> {
        self.list(|_| true)?;
        let place = free_name(&self.folder().join("results"), word);
        fs::rename(self.path(), &place).map_err(Error::writing(&place))?;
        Ok(place)
    }
}

/// Those of studies that were killed. One with a summary is whole, and stays.
fn remove_abandoned_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && !entry.path().join(SUMMARY).exists()
        {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}
