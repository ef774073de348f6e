"""Parts of pages, followed across days and sites."""

from fastapi import APIRouter

router = APIRouter()
