import sqlalchemy
from scenarios import URL, caught
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine


class Base(orm.DeclarativeBase):
    pass


class Item(Base):
    __tablename__ = "items"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    title: orm.Mapped[str]


def work(session):
    session.add_all([Item(id=8, title="eight"), Item(id=9, title="nine")])
    with session.begin_nested():
        session.get(Item, 1).title = "first"
    titles = sqlalchemy.select(Item.title).order_by(Item.id)
    seen = [session.scalars(titles).all(), list(session.scalars(titles.execution_options(yield_per=2)))]
    session.rollback()
    session.add(Item(id=2, title="again"))
    seen.append(caught(session.flush))
    session.rollback()
    return [*seen, session.scalars(titles).all()]


def url(driver):
    return URL.replace("postgresql", f"postgresql+{driver}", 1)


def synchronously(driver):
    engine = sqlalchemy.create_engine(url(driver), pool_pre_ping=True)
    with orm.Session(engine) as session:
        return work(session)


async def asynchronously(driver):
    engine = create_async_engine(url(driver), pool_pre_ping=True)
    async with AsyncSession(engine) as session:
        seen = await session.run_sync(work)
    await engine.dispose()
    return seen


def psycopg():
    return synchronously("psycopg")


def psycopg2():
    return synchronously("psycopg2")


def psycopg_async():
    return asynchronously("psycopg")


def asyncpg():
    return asynchronously("asyncpg")
