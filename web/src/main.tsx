// The one bundle. A page holds a record whose `Page` says which view shows it.
import "./shared/theme.css";
import "./shared/components.css";

import { type ComponentChild, render } from "preact";
import { Rating } from "./rating";
import type { RatingPage, ReportPage } from "./records";
import { Report } from "./report/report";
import { pageData } from "./shared/data";

type PageRecord =
  // The report
  | ReportPage
  // The rating page
  | RatingPage
  // Agreement and the trend
  | { Page: string };

function viewOf(record: PageRecord): ComponentChild {
  switch (record.Page) {
    // The report
    case "Report":
      return <Report page={record as ReportPage} />;

    // The rating page
    case "Rating":
      return <Rating page={record as RatingPage} />;

    // Agreement and the trend

    default:
      return null;
  }
}

render(viewOf(pageData<PageRecord>()), document.body.appendChild(document.createElement("div")));
