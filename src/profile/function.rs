//! One function's share of a profile.

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Function {
    pub symbol: String,
    pub self_percent: f64,
    /// With what it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_percent: Option<f64>,
}
