//! The protocol families that scenarios can choose from.

mod schema;

use std::sync::LazyLock;

use chainsim_bft::Bft;
use chainsim_gasper::Gasper;
use chainsim_leios::Leios;
use chainsim_node::Family;
use chainsim_node::custom::{Custom, CustomFamily};
use chainsim_pow::Pow;
use chainsim_settings::{Result, Value, closest, same_key, unknown};

use chainsim_report::Checksum;

/// A digest of the source that decides the results of the built-in families.
pub(crate) const SOURCE: &str = env!("CHAINSIM_SOURCE");

/// Protocol families, by name. The default holds the built-in ones.
pub struct Registry {
    families: Vec<Box<dyn Family>>,
    is_built_in: bool,
}

impl Default for Registry {
    fn default() -> Self {
        let families: Vec<Box<dyn Family>> = vec![
            Box::new(Pow::default()),
            Box::new(Bft::default()),
            chainsim_dag::family(),
            Box::new(Gasper::default()),
            Box::new(Leios::default()),
        ];
        Self { families, is_built_in: true }
    }
}

impl Registry {
    /// Puts a [`Pow`] or a [`Bft`] with rules of your own in place of the plain one.
    pub fn with(mut self, family: impl Family + 'static) -> Self {
        self.families.retain(|known| known.outline().name != family.outline().name);
        self.families.push(Box::new(family));
        self.is_built_in = false;
        self
    }

    /// Adds a protocol of your own.
    pub fn with_protocol<P: Custom>(self) -> Self {
        self.with(CustomFamily::<P>::default())
    }

    /// All families.
    #[doc(hidden)]
    pub fn families(&self) -> impl Iterator<Item = &dyn Family> {
        self.families.iter().map(|family| &**family)
    }

    /// Tells apart programs whose results may differ. The source of a user's rules is unknown, so
    /// with those the program's own file counts.
    pub(crate) fn build(&self) -> String {
        static PROGRAM: LazyLock<String> = LazyLock::new(|| {
            let sum = std::env::current_exe().and_then(|path| Checksum::of_file(&path));
            sum.map_or_else(|_| format!("process-{}", std::process::id()), |sum| sum.to_string())
        });
        if self.is_built_in { SOURCE.into() } else { format!("{SOURCE}+{}", *PROGRAM) }
    }

    /// The JSON Schema of a scenario.
    pub fn schema(&self) -> String {
        format!("{:#}", schema::of(self))
    }

    /// The family that a scenario chooses.
    pub(crate) fn choose(&self, tree: &Value) -> Result<&dyn Family> {
        let names = || self.families().map(|family| family.outline().name);
        let Some(protocol) = tree.get("protocol") else {
            let is_slip = |key: &str| key != "protocol" && closest(key, ["protocol"]).is_some();
            if let Some(slip) = tree.expect_entries()?.iter().find(|entry| is_slip(&entry.key)) {
                return Err(slip.place.error(unknown("key", &slip.key, ["protocol"])));
            }
            let choices = names().collect::<Vec<_>>().join(", ");
            return Err(tree.error_at("protocol", format!("is missing; give one of: {choices}")));
        };
        let chosen: Vec<_> = match protocol.text() {
            Some(name) => vec![(name, protocol.place())],
            None => (protocol.expect_entries()?.iter()).map(|e| (&*e.key, &e.place)).collect(),
        };
        let find = |&(name, place): &(&str, &chainsim_settings::Place)| {
            let found = self.families().find(|family| same_key(family.outline().name, name));
            found.ok_or_else(|| place.error(unknown("protocol", name, names())).under("protocol"))
        };
        match chosen.iter().map(find).collect::<Result<Vec<_>>>()?[..] {
            [family] => Ok(family),
            _ => Err(tree.error_at("protocol", "give exactly one protocol")),
        }
    }
}
