//! Embeds clustered points in the plane with Barnes-Hut t-SNE: `bhtsne POINTS EPOCHS`.

mod common;

fn main() {
    let points = common::clusters(common::argument(1), 16);
    let mut tsne = bhtsne::tSNE::<f64, _>::new(&points);
    tsne.perplexity(10.0)
        .epochs(common::argument(2))
        .barnes_hut(0.5, |a, b| common::distance(a, b).into());
    let embedding = tsne.embedding();
    println!(
        "spread {:.4}",
        embedding.iter().map(|x| x.abs()).sum::<f64>() / embedding.len() as f64
    );
}
