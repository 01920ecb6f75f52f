subdir('unit')
subdir('differential')
subdir('fuzz')
