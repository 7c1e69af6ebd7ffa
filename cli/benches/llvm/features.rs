pub fn main(_: &crate::Selection, _: &std::path::Path) -> anyhow::Result<()> {
    Ok(())
}
