"""SQLAlchemy on psycopg 3, and pandas on that."""

from decimal import Decimal

import pandas as pd
import pytest
import sqlalchemy as sa
from databases import REPEATS, keywords, only_tailrace, run
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql
from test_psycopg import NEW_ITEM, SAMPLE


def engine_of(address):
    return sa.create_engine("postgresql+psycopg://", connect_args=keywords(address), pool_pre_ping=True)


@pytest.fixture
def engine(database):
    engine = engine_of(database)
    yield engine
    engine.dispose()


def test_inspect(engine):
    inspector = sa.inspect(engine)
    assert inspector.default_schema_name == "public"
    assert "public" in inspector.get_schema_names()
    assert sorted(inspector.get_table_names()) == ["items", "samples"]
    assert sorted(inspector.get_view_names()) == ["cheap", "slow"]
    assert inspector.get_materialized_view_names() == ["stock"]
    assert inspector.has_table("items") and not inspector.has_table("nowhere")
    columns = [(each["name"], str(each["type"]), each["nullable"]) for each in inspector.get_columns("items")]
    assert columns == [("id", "INTEGER", False), ("name", "VARCHAR(20)", False), ("price", "NUMERIC(8, 2)", True)]
    assert inspector.get_columns("items")[2]["default"] == "1.50"
    key = inspector.get_pk_constraint("items")
    assert (key["name"], key["constrained_columns"]) == ("items_pkey", ["id"])
    indexes = [(each["name"], each["column_names"], each["unique"]) for each in inspector.get_indexes("items")]
    assert indexes == [("items_by_name", ["name"], False)]
    assert inspector.get_foreign_keys("items") == inspector.get_unique_constraints("items") == []
    assert ["price >=" in each["sqltext"] for each in inspector.get_check_constraints("items")] == [True]
    assert "items" in inspector.get_view_definition("cheap")


def test_all_types_of_a_reflected_table(engine):
    metadata = sa.MetaData()
    metadata.reflect(engine, views=True)
    samples = metadata.tables["samples"]
    assert ", ".join(column.type.compile(engine.dialect) for column in samples.columns) == (
        "BOOLEAN, SMALLINT, INTEGER, BIGINT, REAL, DOUBLE PRECISION, NUMERIC(30, 5), TEXT, BYTEA, DATE, "
        "TIME WITHOUT TIME ZONE, TIMESTAMP WITHOUT TIME ZONE, TIMESTAMP WITH TIME ZONE, INTERVAL, UUID, JSONB, "
        "INTEGER[], TEXT[]"
    )
    with engine.begin() as connection:
        for _ in range(REPEATS):
            connection.execute(samples.insert().values(SAMPLE))
            assert connection.execute(samples.select().distinct()).all() == [SAMPLE]


def test_the_orm(engine):
    class Base(orm.DeclarativeBase):
        pass

    class Customer(Base):
        __tablename__ = "customers"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True, autoincrement=False)
        name: orm.Mapped[str] = orm.mapped_column(sa.String(30), unique=True)
        credit: orm.Mapped[Decimal] = orm.mapped_column(sa.Numeric(8, 2), server_default="10", index=True)

    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add_all(Customer(id=id, name=f"customer {id}") for id in range(20))
        session.commit()
        session.get(Customer, 3).credit += 5
        session.delete(session.get(Customer, 4))
        with pytest.raises(sa.exc.IntegrityError) as caught, session.begin_nested():
            session.add(Customer(id=99, name="customer 0"))
        assert caught.value.orig.sqlstate == "23505"
        upsert = postgresql.insert(Customer).values(id=5, name="other", credit=1)
        session.execute(upsert.on_conflict_do_update(index_elements=["id"], set_={"credit": upsert.excluded.credit}))
        session.commit()
        page = sa.select(Customer.credit).where(Customer.id.in_([2, 3, 4, 5])).order_by(Customer.id).offset(1).limit(5)
        assert session.scalars(page).all() == [15, 1]
    Base.metadata.drop_all(engine)
    assert not sa.inspect(engine).has_table("customers")


@pytest.mark.parametrize("method", [None, "multi"])
def test_a_data_frame_comes_back_as_it_went(engine, method):
    times = pd.to_datetime(["2024-01-01 00:00:00.5", None, "1960-06-01 12:00:00.0"])
    columns = {"Whole": [1, -2, 2**40], "part": [0.5, None, 1e-9], "a name": ["é", None, ""], "ok": [True, False, True]}
    frame = pd.DataFrame(columns | {"at": times, "instant": times.tz_localize("UTC")})
    frame.head(1).to_sql("frames", engine, method=method)
    frame.head(2).to_sql("frames", engine, method=method, if_exists="replace")
    frame.tail(1).to_sql("frames", engine, method=method, if_exists="append")
    back = pd.read_sql_table("frames", engine, index_col="index").sort_index()
    pd.testing.assert_frame_equal(back, frame, check_names=False)


def test_reading_in_chunks(engine):
    query = sa.text("SELECT id FROM items WHERE id >= :least ORDER BY id")
    with engine.connect().execution_options(stream_results=True, isolation_level="REPEATABLE READ") as connection:
        chunks = pd.read_sql(query, connection, params={"least": 1}, chunksize=2)
        assert [list(chunk["id"]) for chunk in chunks] == [[1, 2], [3]]
        assert connection.get_isolation_level() == "REPEATABLE READ"


def test_login(guarded_database):
    engine = engine_of(guarded_database)
    assert pd.read_sql("stock", engine).to_dict("list") == {"kinds": [3]}
    engine.dispose()


@only_tailrace
def test_subscribe(database, engine):
    with engine.connect() as connection:

        def fetch():
            frame = pd.read_sql(sa.text("FETCH ALL changes WITH (timeout = '30s')"), connection)
            return frame[["diff", "kinds"]].values.tolist()

        connection.execute(sa.text("DECLARE changes CURSOR FOR SUBSCRIBE stock"))
        assert fetch() == [[1, 3]]
        run(database, NEW_ITEM)
        assert fetch() == [[-1, 3], [1, 4]]
