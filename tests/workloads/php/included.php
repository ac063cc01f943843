<?php
\Shop\spin(5000);
