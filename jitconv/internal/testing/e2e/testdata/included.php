<?php
Shapes\spin(30000);
