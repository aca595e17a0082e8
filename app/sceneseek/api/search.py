"""The routes that search, encode and explain."""

from typing import Annotated, Any

from fastapi import File, UploadFile
from pydantic import BaseModel, ConfigDict, Field, model_validator

from sceneseek.api.bodies import Router
from sceneseek.api.dependencies import KEY, WHILE_CONNECTED, TheLibrary, file_name, no_blanks
from sceneseek.errors import InvalidRequestError, SceneseekError
from sceneseek.schemas.modes import DEFAULT_MODE, MODES
from sceneseek.schemas.records import Encoding, Explanation, Match, Record, SearchMode
from sceneseek.schemas.requests import Compared, Request, SearchOptions
from sceneseek.search.examples import AnyExample

router = Router(tags=["search"], dependencies=[KEY, WHILE_CONNECTED])


class OneImage(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"image_id": 1}]})

    file: UploadFile | None = None
    """A picture to search by."""
    image_id: int | None = None
    """Or a stored image, which is then left out of the results."""

    @model_validator(mode="after")
    def _not_both(self) -> "OneImage":
        if self.file and self.image_id is not None:
            raise ValueError("give `file` or `image_id`, not both")
        return self

    def given(self) -> list[AnyExample]:
        if self.file:
            return [self.file.file]
        return [] if self.image_id is None else [self.image_id]

    def required(self) -> AnyExample:
        given = self.given()
        if not given:
            raise InvalidRequestError("give `file` or `image_id`")
        return given[0]


class ManyImages(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"image_ids": [1, 2]}]})

    files: list[UploadFile] = []
    image_ids: list[int] = []

    def named(self) -> tuple[list[str], list[AnyExample]]:
        if not (self.files or self.image_ids):
            raise InvalidRequestError("give `files` or `image_ids`")
        names = [*map(file_name, self.files), *map(str, self.image_ids)]
        return names, [*(file.file for file in self.files), *self.image_ids]


class SearchForm(SearchOptions, OneImage):
    like_files: list[UploadFile] = []
    """More pictures that results should resemble."""
    like_ids: list[int] = []
    unlike_files: list[UploadFile] = []
    """Pictures that results should not resemble."""
    unlike_ids: list[int] = []


class BatchSearchForm(SearchOptions, ManyImages):
    pass


class ExplainForm(Compared, OneImage):
    match_id: int | None = None
    """The result to explain. Without it, the answer has only what the model sees in the query."""
    mirrored: bool = False
    """As the result says."""


class Results(Record):
    results: list[Match]
    next_offset: int | None = Field(examples=[10])
    """The `offset` of the next page; null at the end."""
    unseen: int
    """The photos that `text` or `different_subject` left out, since their model has yet to see them."""


class Answer(Record):
    query: str
    """The file's name, or the image's id."""
    error: str | None = None
    """Why this one could not be read."""


class SearchAnswer(Answer):
    results: list[Match] | None = None


class EncodeAnswer(Answer):
    encoding: Encoding | None = None


class EmbedAnswer(Answer):
    embedding: list[float] | None = Field(default=None, examples=[[0.02, -0.01, 0.03]])


def _options(form: BaseModel) -> dict[str, Any]:
    """Return the search options that the request gave, as keyword arguments for `Library`."""
    return {name: getattr(form, name) for name in form.model_fields_set & SearchOptions.model_fields.keys()}


@router.get("/modes")
def modes() -> list[SearchMode]:
    """The values of a search's `mode`, and the options that each takes."""
    return [
        SearchMode(
            name=name,
            label=mode.label,
            ranks_by=mode.ranks_by,
            default=name == DEFAULT_MODE,
            takes_weight=mode.blends,
            takes_mask=mode.takes_mask,
        )
        for name, mode in MODES.items()
    ]


@router.post("/search", dependencies=[no_blanks(SearchOptions)])
def search(library: TheLibrary, form: Annotated[SearchForm, File()]) -> Results:
    """Find the photos composed most like some pictures, a painted frame or a phrase."""
    like = [*form.given(), *(upload.file for upload in form.like_files), *form.like_ids]
    unlike: list[AnyExample] = [*(upload.file for upload in form.unlike_files), *form.unlike_ids]
    results = library.search(like, unlike, **_options(form))
    return Results(results=results, next_offset=results.next_offset, unseen=results.unseen)


@router.post("/search/batch", dependencies=[no_blanks(SearchOptions)])
def search_batch(library: TheLibrary, form: Annotated[BatchSearchForm, File()]) -> list[SearchAnswer]:
    """One search for each file and then each id, with the same options."""
    names, examples = form.named()
    return [
        SearchAnswer(query=name, error=str(answer))
        if isinstance(answer, SceneseekError)
        else SearchAnswer(query=name, results=answer)
        for name, answer in zip(names, library.search_each(examples, **_options(form)), strict=True)
    ]


@router.post("/encode")
def encode(library: TheLibrary, form: Annotated[OneImage, File()]) -> Encoding:
    """A picture's two codes: where things are (the DCM's latent y), and what they are made of (SCP's pyramid β)."""
    return library.encode(form.required())


@router.post("/encode/batch")
def encode_batch(library: TheLibrary, form: Annotated[ManyImages, File()]) -> list[EncodeAnswer]:
    """The codes of each file and then each id."""
    names, examples = form.named()
    return [
        EncodeAnswer(query=name, error=str(answer))
        if isinstance(answer, SceneseekError)
        else EncodeAnswer(query=name, encoding=answer)
        for name, answer in zip(names, library.encode_each(examples), strict=True)
    ]


@router.post("/embed")
def embed(library: TheLibrary, form: Annotated[ManyImages, File()]) -> list[EmbedAnswer]:
    """A unit vector for each file and then each id, for clustering or another vector database.

    Their inner products follow the default ranking.
    """
    names, examples = form.named()
    return [
        EmbedAnswer(query=name, error=str(answer))
        if isinstance(answer, SceneseekError)
        else EmbedAnswer(query=name, embedding=answer.tolist())
        for name, answer in zip(names, library.embed_each(examples), strict=True)
    ]


@router.post("/explain")
def explain(library: TheLibrary, form: Annotated[ExplainForm, File()]) -> Explanation:
    """Where in the frame a result differs from the query, and what the model sees in each."""
    return library.explain(form.required(), form.match_id, form.crop, form.mirrored, form.box)
