//! A GraphML file, as a table of nodes and one of links.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;

use chainsim_settings::{Place, Result, Row, Table, read_text};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

const NODES: usize = 0;
const LINKS: usize = 1;
/// Each row has a cell for each.
const MAX_KEYS: usize = 200;

/// The attributes that a file declares become columns, after a node's id or a link's ends.
struct Sheets {
    headers: [Vec<String>; 2],
    defaults: [Vec<String>; 2],
    rows: [Vec<(Place, Vec<String>)>; 2],
    /// By a key's id: its column among nodes, and among links.
    columns: HashMap<String, [Option<usize>; 2]>,
    last_key: [Option<usize>; 2],
    /// The sheet whose last row is open.
    open: Option<usize>,
}

/// The nodes and the links, each with a header.
pub(super) fn read(path: &Path) -> Result<[Table; 2]> {
    let (text, file) = (read_text(path)?, Place::file(path));
    let mut sheets = Sheets {
        headers: [vec!["id".into()], vec!["source".into(), "target".into()]],
        defaults: [vec![String::new()], vec![String::new(); 2]],
        rows: Default::default(),
        columns: HashMap::new(),
        last_key: [None; 2],
        open: None,
    };
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let (mut line, mut counted) = (1, 0);
    loop {
        let position = reader.buffer_position() as usize;
        line += text.as_bytes()[counted..position].iter().filter(|&&byte| byte == b'\n').count();
        counted = position;
        let place = file.at(line, 0);
        match sheets.take_event(&mut reader, &place) {
            Ok(true) => {}
            Ok(false) => break,
            Err(cause) => return Err(place.error(format!("this is not valid GraphML: {cause}"))),
        }
    }
    Ok([NODES, LINKS].map(|sheet| {
        let rows = std::mem::take(&mut sheets.rows[sheet]).into_iter();
        let rows = [(file.clone(), sheets.headers[sheet].clone())].into_iter().chain(rows);
        Table::from_rows(file.clone(), rows.map(|(place, cells)| Row::new(&place, cells)).collect())
    }))
}

type Parsed<T> = std::result::Result<T, Box<dyn Error>>;

fn attribute(tag: &BytesStart<'_>, name: &str) -> Parsed<String> {
    let Some(found) = tag.try_get_attribute(name)? else { return Ok(String::new()) };
    Ok(found.normalized_value(XmlVersion::Implicit1_0)?.into_owned())
}

fn content(tag: &BytesStart<'_>, reader: &mut Reader<&[u8]>) -> Parsed<String> {
    let text = reader.read_text(tag.name())?.xml10_content();
    Ok(quick_xml::escape::unescape(text.trim())?.into_owned())
}

impl Sheets {
    /// Says whether there is more.
    fn take_event(&mut self, reader: &mut Reader<&[u8]>, place: &Place) -> Parsed<bool> {
        let tag = match reader.read_event()? {
            Event::Start(tag) => tag,
            Event::End(tag) => {
                self.open = None;
                return Ok(tag.local_name().as_ref() != "graphml");
            }
            Event::Eof => return Err("it ends before `</graphml>`".into()),
            _ => return Ok(true),
        };
        match tag.local_name().as_ref() {
            "key" => self.declare(&tag)?,
            "default" => {
                let text = content(&tag, reader)?;
                for (defaults, column) in self.defaults.iter_mut().zip(self.last_key) {
                    column.inspect(|&column| defaults[column].clone_from(&text));
                }
            }
            "node" => self.add_row(NODES, &tag, place)?,
            "edge" => self.add_row(LINKS, &tag, place)?,
            "data" => {
                let (key, text) = (attribute(&tag, "key")?, content(&tag, reader)?);
                if let Some(sheet) = self.open
                    && let Some(column) = self.columns.get(&key).and_then(|columns| columns[sheet])
                    && let Some(cell) =
                        self.rows[sheet].last_mut().and_then(|row| row.1.get_mut(column))
                {
                    *cell = text;
                }
            }
            "graphml" | "graph" => {}
            _ => _ = reader.read_to_end(tag.name())?,
        }
        Ok(true)
    }

    fn declare(&mut self, key: &BytesStart<'_>) -> Parsed<()> {
        let (id, domain, name) =
            (attribute(key, "id")?, attribute(key, "for")?, attribute(key, "attr.name")?);
        if self.headers.iter().any(|header| header.len() > MAX_KEYS) {
            return Err(format!("it passes the limit of {MAX_KEYS} keys").into());
        }
        self.last_key = [(NODES, "node"), (LINKS, "edge")].map(|(sheet, own)| {
            ["", "all", own].contains(&&*domain).then(|| {
                self.headers[sheet].push(if name.is_empty() { id.clone() } else { name.clone() });
                self.defaults[sheet].push(String::new());
                self.headers[sheet].len() - 1
            })
        });
        self.columns.insert(id, self.last_key);
        Ok(())
    }

    fn add_row(&mut self, sheet: usize, tag: &BytesStart<'_>, place: &Place) -> Parsed<()> {
        let mut cells = self.defaults[sheet].clone();
        for (cell, name) in cells.iter_mut().zip(&self.headers[sheet]).take(1 + sheet) {
            *cell = attribute(tag, name)?;
        }
        self.rows[sheet].push((place.clone(), cells));
        self.open = Some(sheet);
        Ok(())
    }
}
