// The one bundle. A page holds a record whose `Page` says which view shows it.
import "./shared/theme.css";
import "./shared/components.css";

import { type JSX, render } from "preact";
import { AgreementView } from "./agreement";
import { PreferenceAgreementView } from "./agreement/preferences";
import { ComparisonView } from "./compare";
import { RankView } from "./rank";
import { Rating } from "./rating";
import type {
  AgreementPage,
  ComparisonPage,
  RankPage,
  PreferenceAgreementPage,
  RatingPage,
  ReportPage,
  TrendPage,
} from "./records";
import { Report } from "./report/report";
import { pageData } from "./shared/data";
import { TrendView } from "./trend";

type PageRecord =
  ReportPage | RatingPage | ComparisonPage | RankPage | AgreementPage | PreferenceAgreementPage | TrendPage;

function viewOf(record: PageRecord): JSX.Element {
  switch (record.Page) {
    case "Report":
      return <Report page={record} />;
    case "Rating":
      return <Rating page={record} />;
    case "Comparison":
      return <ComparisonView page={record} />;
    case "Rank":
      return <RankView page={record} />;
    case "Agreement":
      return <AgreementView page={record} />;
    case "PreferenceAgreement":
      return <PreferenceAgreementView page={record} />;
    case "Trend":
      return <TrendView page={record} />;
  }
}

render(viewOf(pageData<PageRecord>()), document.body.appendChild(document.createElement("div")));
