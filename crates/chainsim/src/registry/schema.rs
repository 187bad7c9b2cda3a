//! The JSON Schema of a scenario, from the same types that read it.

use chainsim_model::Plan;
use schemars::generate::SchemaSettings;
use serde_json::{Value as Json, json};

use crate::Registry;

pub(crate) fn of(registry: &Registry) -> Json {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let mut common = Plan::schemas(&mut generator);
    common.insert("vars".into(), json!({"type": "object", "description": "Values for `$name`."}));
    let axes =
        "Axes for `chainsim sweep`: a list of values or of `{label, set}` cases, or a range.";
    common.insert("sweep".into(), json!({"type": "object", "description": axes}));
    let mut changeable_keys = Vec::new();
    let mut families = Vec::new();
    for family in registry.families() {
        let mut sections = common.clone();
        let outline = family.outline();
        for &section in &outline.sections {
            sections.insert(section.into(), family.schema(section, &mut generator).into());
        }
        let settings = json!({outline.name: family.schema("protocol", &mut generator)});
        let forms = [json!({"const": outline.name}), object(settings, &[outline.name])];
        sections.insert("protocol".into(), json!({"anyOf": forms}));
        families.push(object(sections.into(), &["protocol"]));
        changeable_keys
            .extend(outline.changeable.into_iter().filter_map(|path| path.rsplit('.').next()));
    }
    let series = Plan::series_file_schema(&mut generator).into();
    let mut schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "chainsim scenario",
        "type": "object",
        "anyOf": families,
        "$defs": generator.take_definitions(true),
    });
    widen(&mut schema, &changeable_keys, &series);
    schema["$defs"]["Variable"] = json!({"type": "string", "pattern": "^\\$"});
    schema
}

fn object(properties: Json, required: &[&str]) -> Json {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// Lets a variable stand for any value, and a CSV series for one that can change.
fn widen(schema: &mut Json, changeable_keys: &[&str], series: &Json) {
    match schema {
        Json::Array(items) => {
            items.iter_mut().for_each(|item| widen(item, changeable_keys, series))
        }
        Json::Object(keywords) => {
            keywords.values_mut().for_each(|value| widen(value, changeable_keys, series));
            let properties = keywords.get_mut("properties").and_then(Json::as_object_mut);
            for (key, property) in properties.into_iter().flatten() {
                let description = property.as_object_mut().and_then(|p| p.remove("description"));
                let mut forms = vec![property.take(), json!({"$ref": "#/$defs/Variable"})];
                forms.extend(changeable_keys.contains(&key.as_str()).then(|| series.clone()));
                *property = json!({"anyOf": forms});
                if let Some(description) = description {
                    property["description"] = description;
                }
            }
        }
        _ => {}
    }
}
