BEGIN { main::spin(2000) }
main::spin(2000);
