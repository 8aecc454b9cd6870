//! Findings as SARIF, by the command's writer.

use isakit::sarif::{Entry, log};
use isakit_emu::Finding;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// What [`sarif`] needs to know of a finding. It is text, so that the finding can go to another process.
pub fn entry(finding: &Finding, file: &str) -> String {
    serde_json::json!(isakit::sarif_entry(finding, file)).to_string()
}

/// The log of some findings, each given by its [`entry`].
#[pyfunction]
pub fn sarif(entries: Vec<String>) -> PyResult<Vec<u8>> {
    let entries = entries.iter().map(|entry| serde_json::from_str(entry)).collect::<Result<Vec<Entry>, _>>();
    Ok(log("python", &entries.map_err(|error| PyValueError::new_err(error.to_string()))?))
}
