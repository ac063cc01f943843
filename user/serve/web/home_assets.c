#include "serve/web/home_assets.h"

#include "views/html/page_assets.h"

ASSET_DEFINE(home_style, "serve/home/home.css");
ASSET_DEFINE(home_body, "serve/home/body.html");
ASSET_DEFINE(home_activity, "serve/home/activity.js");
ASSET_DEFINE(home_api, "serve/home/api.js");
ASSET_DEFINE(home_chart, "serve/home/chart.js");
ASSET_DEFINE(home_choice, "serve/home/choice.js");
ASSET_DEFINE(home_controls, "serve/home/controls.js");
ASSET_DEFINE(home_go, "serve/home/go.js");
ASSET_DEFINE(home_paint, "serve/home/paint.js");
ASSET_DEFINE(home_recordings, "serve/home/recordings.js");
ASSET_DEFINE(home_status, "serve/home/status.js");
ASSET_DEFINE(home_times, "serve/home/times.js");
ASSET_DEFINE(home_transfers, "serve/home/transfers.js");
ASSET_DEFINE(home_view, "serve/home/view.js");
ASSET_DEFINE(home_main, "serve/home/main.js");

const struct asset *const home_assets[] = {
    &page_theme,  &page_dom,      &page_format,    &page_canvas, &page_tooltip,
    &home_style,  &home_body,     &home_activity,  &home_api,    &home_chart,
    &home_choice, &home_controls, &home_go,        &home_paint,  &home_recordings,
    &home_status, &home_times,    &home_transfers, &home_view,   &home_main,
    NULL,
};
