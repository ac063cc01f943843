#pragma once

void c_leaf(void);
void c_outer(int depth);
void c_nothing(void);
void c_cross(void);
void c_call_back_often(void);
void c_run_thread(void);
