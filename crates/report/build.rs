//! Takes plotly.js out of the `plotly` crate, which offers it only together with MathJax.

fn main() -> std::io::Result<()> {
    let scripts = plotly::Plot::offline_js_sources();
    let (plotly, _) = scripts.split_once("</script>").expect("plotly.js is the first script");
    let (_, code) = plotly.split_once('>').expect("a script starts with a tag");
    let folder = std::env::var_os("OUT_DIR").expect("cargo sets it");
    println!("cargo::rerun-if-changed=build.rs");
    std::fs::write(std::path::Path::new(&folder).join("plotly.js"), code)
}
