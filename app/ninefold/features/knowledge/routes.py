"""The routes for a tenant's articles, and for the questions that they do not answer."""

from typing import Annotated

from fastapi import Query, Response

from ninefold.api.access import Owner, Viewer
from ninefold.api.inputs import PageQuery
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.replica import Access
from ninefold.features.knowledge import answers, inputs
from ninefold.features.knowledge.service import FOUND_ARTICLES, Knowledge
from ninefold.features.knowledge.store import Articles, Gaps
from ninefold.store.paging import Page

router = new_router("Knowledge")

_ARTICLE = "/articles/{article_id:ninefold_text}"
_MOST_FOUND = 20
_Change = Annotated[inputs.ChangeQuery, Query()]


def knowledge_for(access: Access) -> Knowledge:
    knowledge: Knowledge = access.service.resources.features[Knowledge]
    return knowledge


def _articles(access: Access) -> Articles:
    return Articles(access.database, access.caller.tenant.id)


@router.get("/articles", response_model=answers.Articles)
async def list_articles(access: Viewer, query: Annotated[inputs.ArticleQuery, Query()]) -> Response:
    """The tenant's articles, by id. With `q`, those that an agent would find, the best first."""
    if query.q is None:
        return JsonResponse(await _articles(access).page(query.paging))
    most = min(query.limit, _MOST_FOUND) if "limit" in query.model_fields_set else FOUND_ARTICLES
    found, is_degraded = await knowledge_for(access).search(access.caller.tenant.id, query.q, most)
    items = [answers.ListedArticle(**vars(row), passage=its[0], passages=its) for row, its in found]
    return JsonResponse(answers.Articles(items, None, is_degraded))


@router.put(_ARTICLE, response_model=answers.Article)
async def put_article(article_id: str, body: inputs.NewArticle, query: _Change, access: Owner) -> Response:
    """Add an article, or replace it. Every replica finds it once this has answered."""
    return JsonResponse(
        await knowledge_for(access).put(access.caller.tenant.id, article_id, body, query.replaces)
    )


@router.get(_ARTICLE, response_model=answers.Article)
async def read_article(article_id: str, access: Viewer) -> Response:
    """An article, with its text."""
    return JsonResponse(await _articles(access).get(article_id))


@router.delete(_ARTICLE, status_code=204)
async def delete_article(article_id: str, query: _Change, access: Owner) -> None:
    """Delete an article. Past conversations keep what they were shown of it."""
    await _articles(access).delete(article_id, query.replaces)


@router.get("/knowledge-gaps", response_model=Page[answers.Gap])
async def list_knowledge_gaps(access: Viewer, query: Annotated[PageQuery, Query()]) -> Response:
    """Searches that found nothing, or nothing that the reply used. The most frequent come first."""
    return JsonResponse(await Gaps(access.database, access.caller.tenant.id).page(query.paging))


@router.delete("/knowledge-gaps", status_code=204)
async def dismiss_knowledge_gap(access: Owner, query: Annotated[inputs.GapQuery, Query()]) -> None:
    """Take a gap off the list. It comes back if the question goes unanswered again."""
    await Gaps(access.database, access.caller.tenant.id).dismiss(query.query)
