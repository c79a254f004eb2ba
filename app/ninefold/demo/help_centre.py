"""The sample shop's articles. Its tenants differ in one figure, to show that each has its own."""

from pathlib import Path

from ninefold.engine.resources import Resources
from ninefold.features.knowledge.files import read_articles
from ninefold.features.knowledge.service import Knowledge
from ninefold.features.knowledge.store import Articles
from ninefold.store.paging import Paging


async def add_articles(resources: Resources) -> None:
    """A tenant that has any article is left alone, so an owner's changes outlast a restart."""
    for tenant, days in {"acme": "30 days", "globex": "14 days"}.items():
        if not (await Articles(resources.database, tenant).page(Paging(1, None))).items:
            for article_id, article in read_articles(Path(__file__).with_name("articles")).items():
                article.text = (article.text or "").replace("30 days", days)
                await resources.features[Knowledge].put(tenant, article_id, article)
